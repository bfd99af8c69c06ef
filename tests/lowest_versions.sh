#!/bin/sh
# Install the lowest version that pyproject.toml allows of each dependency, in an environment of
# its own. Then run the demo, and either the tests named or those that use the libraries most.
set -eu
venv=$(mktemp -d)
trap 'rm -rf "$venv"' EXIT
"${PYTHON:-python3}" -m venv "$venv"
export VIRTUAL_ENV="$venv" PATH="$venv/bin:$PATH"
pip --quiet --disable-pip-version-check install uv
# Not the `dev` extra: its tools need newer versions of some of these, and would hide a low floor.
uv pip install --quiet --resolution lowest-direct --editable ".[anthropic,openai,postgres,otel]"
uv pip install --quiet hypothesis opentelemetry-sdk pytest

transcript demo >/dev/null
[ $# -gt 0 ] || set -- tests/cli/test_commands.py tests/cli/test_view.py tests/cost tests/store \
  tests/invoice/test_values.py tests/providers/test_usage.py tests/providers/test_adapters.py \
  tests/test_config.py
pytest -q "$@"
