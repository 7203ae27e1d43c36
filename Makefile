# Every target sets up what it needs in .venv/. `make help` lists them.

ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN = .venv/Scripts
else
PYTHON ?= python3
BIN = .venv/bin
endif
SPECMILL = $(BIN)/specmill
TOOL = .venv/.installed
PIP = $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps
# An editable install has no bytecode, and where Python may not write any, each run would compile it anew.
COMPILE = $(BIN)/python -m compileall -q tools/specmill tools/sdk/skill_sharing

include tools/specmill/adoption/templates/targets.mk
include tools/specmill/adoption/templates/github.mk

.PHONY: test test-portable lint reference demo bench lock help

BENCH ?= generate models exactness diff release translations glossary exchange site search editor sdk

test: $(TOOL) ## Run the tests
	@$(COMPILE)
	$(BIN)/pytest --numprocesses auto --dist loadfile

test-portable: $(TOOL) ## Run the tests of paths and git that need no POSIX system
	$(BIN)/pytest tests/repo/test_systems.py tests/release/test_submodules.py tests/site/test_origin.py

lint: $(TOOL) ## Run ruff, strict mypy and the import rules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

reference: $(TOOL) ## Rewrite the look-up pages that the code states
	$(BIN)/python -m tests.manual.stated_pages

demo: $(TOOL) ## Start a provider and a registry on loopback, then discover and invoke
	$(BIN)/python tools/sdk/examples/demo.py

bench: $(TOOL) ## Measure beside the peers (BENCH=site picks one, ARGS=... goes to it)
	@$(COMPILE)
	@for name in $(BENCH); do $(BIN)/python -m tests.bench.$$name $(ARGS) || exit; done

lock: ## Pin the dependencies again (needs uv)
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--group dev --all-extras pyproject.toml tools/sdk/pyproject.toml --output-file requirements.lock

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

$(TOOL): requirements.lock pyproject.toml tools/sdk/pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11+: make PYTHON=python3.11")'
	@echo "Setting up .venv" >&2
	@$(PYTHON) -m venv .venv
	@$(PIP) --requirement requirements.lock >&2
	@$(PIP) --no-build-isolation --editable . --editable tools/sdk >&2
	@$(COMPILE)
	@touch $@
