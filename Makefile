PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint lab bench

run: .venv/has-core
	$(BIN)/workbench report build/report

test: .venv/has-test
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lab: .venv/has-lab
	$(BIN)/jupyter lab notebooks

bench: .venv/has-bench
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
