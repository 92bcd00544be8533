# The tests compare with celerite2, which has no build for a later Python than this file names.
PYTHON ?= $(or $(shell command -v python$(shell cat .python-version)),python3)
BIN := .venv/bin

.PHONY: demo test lint site benchmark reproduce

demo: .venv/has-runtime
	$(BIN)/starbeat run --example -o demo --overwrite

test: .venv/has-test
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

site: .venv/has-docs
	$(BIN)/mkdocs build --strict

benchmark: .venv/has-dev
	$(BIN)/python benchmarks/ratios.py

reproduce: .venv/has-dev
	$(BIN)/python reproduce/zinn2017.py

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.$(if $(filter runtime,$*),,[$*])'
	touch $@
