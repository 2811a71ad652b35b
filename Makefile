PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow test-bounds lint

demo: .venv/.demo
	$(BIN)/folkzoo run demo

test: .venv/.test
	$(BIN)/python -m pytest -n 2

test-slow: .venv/.test
	$(BIN)/python -m pytest -n 2 -m slow

# Kernels check no bounds unless asked to.
test-bounds: .venv/.test
	NUMBA_BOUNDSCHECK=1 $(BIN)/python -m pytest -n 2 tests/envs tests/agents

# mypy cannot follow the editable install, so it gets the package as links.
lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p .typecheck/folkzoo
	for part in envs agents experiments configs; do ln -sfn ../../$$part .typecheck/folkzoo/$$part; done
	ln -sf ../../envs/system/version/__init__.py .typecheck/folkzoo/
	cd .typecheck && ../$(BIN)/mypy --config-file ../pyproject.toml -p folkzoo

$(BIN)/python:
	$(PYTHON) -m venv .venv

# A stamp for each use, so that the demo installs no more than it needs.
.venv/.test: EXTRAS := [test]
.venv/.lint: EXTRAS := [lint]
.venv/.demo .venv/.test .venv/.lint: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".$(EXTRAS)"
	touch $@
