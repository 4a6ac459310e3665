PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
READY := .venv/.installed

.PHONY: demo test lint docs bench

demo: $(READY)
	$(BIN)/snakemake --cores $(CORES) demo

test: $(READY)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile workflow tools

docs: $(READY)
	PYTHONPATH=tools $(BIN)/python -m publishing

bench: $(READY)
	set -e; for script in benchmarks/*.py; do $(BIN)/python $$script; done

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
