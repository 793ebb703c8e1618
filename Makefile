NEW_ENOUGH := -c 'import sys; sys.exit(sys.version_info < (3, 11, 5))' 2>/dev/null
# A Mac's own python3 is too old, and a newer one often lies beside it.
PYTHONS := python3 python3.15 python3.14 python3.13 python3.12 python3.11
PYTHON ?= $(shell for each in $(PYTHONS); do $$each $(NEW_ENOUGH) && echo $$each && exit; done; echo python3)
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
TOOLS := $(VENV)/.tools

.PHONY: run test hosts lint install generate wheel platforms bench soak conformance

run: $(INSTALLED)
	@$(BIN)/memory-doctor serve --demo-if-empty $(ARGS)

test: $(TOOLS)
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

hosts: $(TOOLS)
	$(BIN)/python -m tools.rig

lint: $(TOOLS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(INSTALLED)

generate: $(INSTALLED)
	$(BIN)/python -m tools.generate

wheel: $(TOOLS)
	$(BIN)/python -m tools.check_wheel

platforms: $(TOOLS)
	$(BIN)/python -m tools.check_platforms

bench: $(TOOLS)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check agnix==0.59.3
	$(BIN)/python -m benchmarks $(ARGS)

soak: $(TOOLS)
	$(BIN)/python -m benchmarks.soak $(ARGS)

# `make test` runs the quick hosts at their pinned releases, so they join in only for the newest.
conformance: $(TOOLS)
	$(BIN)/pytest -m '$(if $(filter newest,$(HOST_RELEASES)),,slow_host)' tests/conformance $(ARGS)

$(BIN)/python:
	@$(PYTHON) $(NEW_ENOUGH) || { printf '%s\n' >&2 \
		'Python 3.11.5 or newer is needed, and $(PYTHON) is older or missing.' \
		'Name a newer one:   make $(or $(MAKECMDGOALS),run) PYTHON=/path/to/python3' \
		'Or let uv get one:  uv venv --seed --python 3.14 $(VENV) && make $(or $(MAKECMDGOALS),run)'; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e .
	@touch $@

$(TOOLS): $(INSTALLED)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[test]'
	@touch $@
