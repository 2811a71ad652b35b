PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow test-bounds lint

demo: .venv/.test
	$(BIN)/folkzoo run quickstart

test: .venv/.test
	$(BIN)/python -m pytest -n 2

test-slow: .venv/.test
	$(BIN)/python -m pytest -n 2 -m slow

# Kernels check no bounds unless asked to.
test-bounds: .venv/.test
	NUMBA_BOUNDSCHECK=1 $(BIN)/python -m pytest -n 2 tests/envs tests/agents

# mypy cannot follow the editable install, so it gets the namespace package as links.
lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p .typecheck/folkzoo
	for part in envs agents experiments configs; do ln -sfn ../../$$part .typecheck/folkzoo/$$part; done
	cd .typecheck && ../$(BIN)/mypy --config-file ../pyproject.toml -p folkzoo

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp for each extra in pyproject.toml.
.PRECIOUS: .venv/.%
.venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@
