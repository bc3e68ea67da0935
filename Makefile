PYTHON ?= python3
PROFILE ?= default
JOBS ?= 1
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

.PHONY: review repro check test test-all test-faults lint install pipeline weights lock docs

repro: install
	$(BIN)/taebench repro --profile $(PROFILE) --jobs $(JOBS)

# Lint, types and the unit tests.
check: lint
	$(PYTEST) -m "not integration and not slow and not planted"

# Those, a new project under real DVC, and the committed evidence.
test: lint
	$(PYTEST) -m "not slow and not planted"

test-all: lint
	$(PYTEST) -m "not planted"

# Plants faults in a copy of the source, one at a time, and sees that a test catches each.
test-faults: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 -m planted

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

install: .venv/installed

# Enough to check the committed evidence, without PyTorch. `make install` later adds the rest.
review: $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraints requirements.lock --group review
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps --editable .
	$(BIN)/python -m compileall -q -j 0 src
	@echo "Next: . .venv/bin/activate && taebench trace B1.order.ridge"

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11, 4) or sys.exit("TAE-Bench needs Python 3.11.4 or later. Name one: make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/installed: requirements.lock pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --python $(BIN)/python --compile-bytecode --requirements requirements.lock --editable .
	touch $@

# Writes every profile's dvc.yaml, as `taebench repro` does for its own.
pipeline: install
	$(BIN)/python -m taebench.pipeline.renewing

# After `make repro PROFILE=reference`. Every published score rests on these, so it is seldom run.
weights: install
	$(BIN)/python stages/reference/publish.py

# Writes docs/reference.md from the code.
docs: install
	$(BIN)/python docs/generate.py

lock: install
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11.4 --extra dev --extra sonar --extra peers --extra ray --extra leace --no-header --no-annotate pyproject.toml --output-file requirements.lock
