# Every target sets up what it needs. Only the Python of .python-version, with venv, must be there.
PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
BIN := .venv/bin
TOOLS := .venv/deps/bin

.PHONY: help env demo test lint format benchmark lock

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /: /'

env: ## Install the locked dependencies, and this checkout into .venv
	@PYTHON='$(PYTHON)' scripts/setup_env.sh

demo: env ## Simulate a section with three clones and analyze it
	$(BIN)/scoiget simulate --outdir demo/data > /dev/null
	$(BIN)/scoiget run demo/data/section1/outs --annotations demo/data/section1/regions.csv --outdir demo/results
	@echo "The planted truth is in demo/data/truth. For your own data: source $(BIN)/activate; scoiget run --help"

# hmmlearn, which the tests check our HMM against, has to be compiled. So `env` does without it.
test: env ## Run the tests; ARGS go to pytest. Needs a C++ compiler
	$(BIN)/python -m pip install --quiet --no-deps hmmlearn==0.3.3
	PATH="$(CURDIR)/$(BIN):$$PATH" OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: env ## Check style, types and the direction of imports
	$(TOOLS)/ruff check
	$(TOOLS)/ruff format --check
	$(BIN)/python -m mypy
	PYTHONPATH=src $(TOOLS)/lint-imports

format: env ## Format the code
	$(TOOLS)/ruff check --fix-only
	$(TOOLS)/ruff format

benchmark: env ## Time each stage and interface; ARGS go to benchmarks/measure.py
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python benchmarks/measure.py $(ARGS)

COMPILE := uv pip compile pyproject.toml --quiet --universal --python-version $(PYTHON_VERSION) --no-header --no-annotate
lock: ## Bring locks/ in line with pyproject.toml (needs uv); ARGS=--upgrade takes new releases
	$(COMPILE) --extra dev --output-file locks/dev.txt $(ARGS)
	$(COMPILE) --constraints locks/dev.txt --output-file locks/runtime.txt
	$(PYTHON) scripts/lock_conda.py > locks/conda.yml

# The wrappers keep their targets beside their code.
-include $(wildcard *.mk */*.mk)
