PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet

.PHONY: setup demo test docs lint bench wheel catalogue

setup: .venv/geo.installed

demo: setup
	$(BIN)/orbway demo

test: .venv/dev.installed
	$(BIN)/python -m pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile $(ARGS)

docs: .venv/docs.installed
	$(BIN)/python -m tools.reference build/reference.html

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/bench.installed
	$(BIN)/python -m benchmarks $(ARGS)

wheel: setup
	$(BIN)/python -m tools.wheel

catalogue: setup
	$(BIN)/python -m tools.catalogue

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One marker for each extra, so that a target installs only what it needs, and only when that changes.
.venv/%.installed: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable ".[$*]"
	touch $@
