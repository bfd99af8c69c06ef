# Each target does its own set-up, in .venv. It needs Python 3.11 or newer, and make.
PYTHON ?= python3
BIN := .venv/bin
# Many tests start the command, which is much slower without compiled modules.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test tokenizer lint docs measurements bench bench-local gate crash mutants install-check lowest-versions agents test-newest-tmux

demo: .venv/installed
	$(BIN)/transcript demo

# Six workers even on two cores, since the tmux tests spend their time waiting.
test: .venv/installed-dev
	$(BIN)/pytest -q -n 6 --dist worksteal

# The tests that run tmux, on conda-forge's newest build. It needs micromamba.
test-newest-tmux: .venv/installed-dev
	rm -rf .cache/tmux
	micromamba create --quiet --yes --prefix "$(CURDIR)/.cache/tmux" --channel conda-forge tmux
	.cache/tmux/bin/tmux -V
	PATH="$(CURDIR)/.cache/tmux/bin:$$PATH" $(BIN)/pytest -q -n auto tests/tmux tests/watch tests/act tests/cli tests/test_tutorial.py

tokenizer: .venv/installed-dev
	$(BIN)/python -m tests.tokenizer

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m tests.typed_examples
	$(BIN)/lint-imports

docs: .venv/installed-dev
	$(BIN)/python -m tests.generated_docs

# ONLY=bills, accuracy or speed measures that section alone. The bills take
# several minutes, and speed needs a quiet machine.
measurements: .venv/installed-dev
	$(BIN)/python -m tests.measurements $(ONLY)

bench: .venv/installed-dev
	$(BIN)/python -m tests.benchmarks.speed

bench-local: .venv/installed-bench-local
	$(BIN)/python -m tests.benchmarks.local

gate: .venv/installed-dev
	$(BIN)/transcript eval --provider offline --min-accuracy 0.9 --min-waiting-recall 0.95 --min-agreement 0.99

crash: .venv/installed-dev
	$(BIN)/python -m tests.crashing 200

mutants: .venv/installed-dev
	$(BIN)/python -m tests.mutants

agents: .venv/installed-dev
	$(BIN)/python -m tests.agents

install-check:
	PYTHON=$(PYTHON) sh tests/install_check.sh

lowest-versions:
	PYTHON=$(PYTHON) sh tests/lowest_versions.sh

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
