PYTHON ?= python3
CORES ?= all
VENV ?= .venv
CONSTRAINTS ?= constraints.txt
EXTRA ?= dev
BIN := $(VENV)/bin
READY := $(VENV)/.installed
# On Linux, the usual torch brings 4 GB of CUDA. `make TORCH=cuda` takes it without seeing a GPU.
TORCH ?= $(if $(filter Linux,$(shell uname -s)),$(if $(shell command -v nvidia-smi),cuda,cpu))
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: demo test test-fast test-lowest lint docs recheck bench

demo: $(READY)
	@$(BIN)/snakemake --cores $(CORES) demo

test: $(READY)
	$(PYTEST)

test-fast: $(READY)
	$(PYTEST) -m 'not slow'

# The tests, with each dependency at the lowest version that pyproject.toml allows.
test-lowest: .venv-lowest/constraints.txt
	$(MAKE) test VENV=.venv-lowest CONSTRAINTS=$< EXTRA=test

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile workflow tools

docs: $(READY)
	PYTHONPATH=tools $(BIN)/python -m publishing

recheck: $(READY)
	PYTHONPATH=tools $(BIN)/python -m publishing.recheck --cores $(CORES)

bench: $(READY)
	set -e; for script in benchmarks/*.py; do $(BIN)/python $$script; done

.venv-lowest/constraints.txt: pyproject.toml
	mkdir -p $(@D)
	sed -n 's/^ *"\([a-z0-9-]*\)>=\([0-9.]*\),<.*/\1==\2/p' $< >$@

# Where pip is told to use an index of its own, that decides which torch there is.
$(READY): pyproject.toml $(CONSTRAINTS)
	$(PYTHON) -m venv $(VENV)
ifeq ($(TORCH),cpu)
	-$(BIN)/pip config list | grep -e index -e find-links >/dev/null || $(BIN)/pip install \
	  --quiet --no-deps --constraint $(CONSTRAINTS) torch --index-url https://download.pytorch.org/whl/cpu
endif
	$(BIN)/pip install --quiet --constraint $(CONSTRAINTS) --editable '.[$(EXTRA)]'
	touch $@
