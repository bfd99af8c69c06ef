#!/bin/sh
# Install the last commit from a git URL, then from a wheel, and run the demo far from the source.
set -eu
source=$(pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
"${PYTHON:-python3}" -m venv venv
pip() { venv/bin/pip --quiet --disable-pip-version-check "$@"; }
demo() { venv/bin/transcript demo 2>/dev/null | grep "^paced "; }

pip install "git+file://$source"
demo
pip wheel --no-deps --wheel-dir wheels "$source"
pip install --no-deps --force-reinstall wheels/*.whl
demo
