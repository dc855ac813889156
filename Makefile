# `make demo` and `make test` each set up all that they need, in .venv.

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint clean

demo: $(VENV)/has-package
	$(BIN)/driftkeep demo
	@echo
	@echo "Before you try those, run: . $(BIN)/activate"

# Tests run in two processes, so BLAS gets one thread in each. They start many more, which share
# the bytecode.
test: lint
	$(BIN)/python -m compileall -q src
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal

lint: $(VENV)/has-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

clean:
	rm -rf $(VENV) .hypothesis .import_linter_cache .mypy_cache .pytest_cache .ruff_cache

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-package: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing driftkeep into $(VENV) ..."
	$(INSTALL) .
	@touch $@

$(VENV)/has-tools: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing driftkeep, its extras and the development tools into $(VENV) ..."
	$(INSTALL) '.[dev]'
	@touch $@ $(VENV)/has-package
