# The first Python that we support, unless PYTHON names one.
SUITS := -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' 2>/dev/null
WHICH := -c 'import sys; print(sys.base_prefix, sys.version)' 2>/dev/null
NAMED := $(PYTHON)
PYTHON ?= $(shell for p in python3 python3.13 python3.12 python3.11 python; do $$p $(SUITS) && echo $$p && break; done)
BIN := .venv/bin

.PHONY: demo test test-slow test-bounds lint anew

demo: .venv/.demo
	$(BIN)/folkzoo run demo

test: .venv/.test
	$(BIN)/python -m pytest -n 2

test-slow: .venv/.test
	$(BIN)/python -m pytest -n 2 -m slow

# Kernels check no bounds unless asked to.
test-bounds: .venv/.test
	NUMBA_BOUNDSCHECK=1 $(BIN)/python -m pytest -n 2 tests/envs tests/agents

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p folkzoo

# It is made anew if it is missing or half made, or if its Python is unsupported or not the named one.
IS_NAMED_ONE = $(if $(NAMED),test "$$($(BIN)/python $(WHICH))" = "$$($(NAMED) $(WHICH))",true)
.venv/pyvenv.cfg: $(shell test -x $(BIN)/pip && $(BIN)/python $(SUITS) && $(IS_NAMED_ONE) || echo anew)
	@$(or $(PYTHON),false) $(SUITS) || { echo "folkzoo needs Python 3.11, 3.12 or 3.13: install one, or name it with make PYTHON=/path/to/python" >&2; exit 1; }
	$(PYTHON) -m venv --clear .venv

# A stamp for each use, so that the demo installs no more than it needs.
.venv/.test: EXTRAS := [test]
.venv/.lint: EXTRAS := [lint]
.venv/.demo .venv/.test .venv/.lint: pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".$(EXTRAS)"
	touch $@
