PYTHON ?= python3
PROFILE ?= default
JOBS ?= 1
BIN := .venv/bin

.PHONY: repro test install pipeline lock

repro: install
	$(BIN)/taebench repro --profile $(PROFILE) --jobs $(JOBS)

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

install: .venv/installed

.venv/installed: requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("TAE-Bench needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --python $(BIN)/python --compile-bytecode --requirements requirements.lock --editable .
	touch $@

# After a change to src/taebench/pipeline/definition.py.
pipeline: install
	$(BIN)/python -m taebench.pipeline.definition

lock: install
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --extra sonar --extra ray --extra leace --no-header --no-annotate pyproject.toml --output-file requirements.lock
