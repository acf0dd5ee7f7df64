PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed
DEV_READY := .venv/installed-dev
OLD_DUCKDB := .venv/duckdb-1
PDS := .venv/pds
PYTEST := $(BIN)/pytest -n 2 --dist worksteal

.PHONY: run explore ui test test-all lint install docs

run: $(READY)
	$(BIN)/delicious run

# This builds the demo first, unless it exists or another study is named.
explore: $(READY)
	@test -n "$$DELICIOUS_STUDY" -o -e data/demo/report.html || $(BIN)/delicious run
	$(BIN)/delicious explore

ui: $(READY)
	$(BIN)/delicious ui

test: $(DEV_READY)
	$(PYTEST) -m "not slow"

test-all: test $(OLD_DUCKDB) $(PDS)/installed
	DELICIOUS_OLD_DUCKDB=$(abspath $(OLD_DUCKDB)) DELICIOUS_PDS=$(abspath $(PDS)) $(PYTEST) -m slow

lint: $(DEV_READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(DEV_READY)

# This regenerates the reference pages from the code.
docs: $(DEV_READY)
	$(BIN)/delicious tables --all > docs/tables.md
	$(BIN)/delicious settings --all > docs/settings.md

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) and "Python 3.11 to 3.14 is needed: make PYTHON=python3.11")'
	@case "$$(uname -sm)" in Linux*|"Darwin arm64") ;; *) echo "This needs Linux, or macOS on Apple silicon: Numba has no build for Intel Macs." >&2; exit 1;; esac
	$(PYTHON) -m venv .venv
	@echo "Installing the dependencies; this takes a few minutes, once."
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(DEV_READY): $(READY)
	@echo "Installing the development tools."
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# This installs the oldest DuckDB that must open a study's database: 1.0, or on a newer Python the last 1.x.
$(OLD_DUCKDB): | $(READY)
	$(BIN)/python -m pip install --quiet --only-binary :all: --target $@ duckdb==1.0.0 || \
		$(BIN)/python -m pip install --quiet --only-binary :all: --target $@ 'duckdb<2'

# This installs Bluesky's data server for the crawler's tests. It needs Node 22, which Debian lacks, and a C++ compiler.
$(PDS)/installed: | $(READY)
	@command -v micromamba >/dev/null || { echo "Without micromamba, the tests against a real PDS are skipped."; exit 0; }; \
	set -e; echo "Installing a PDS; this takes a few minutes, once."; rm -rf $(PDS); mkdir $(PDS); cd $(PDS); \
	micromamba create --quiet --yes --prefix "$$PWD/node" --channel conda-forge nodejs=22; \
	export PATH="$$PWD/node/bin:$$PATH"; \
	npm install --prefix . --silent --ignore-scripts --no-audit --no-package-lock @atproto/dev-env@0.6.7 @atproto/pds@0.5.35; \
	CFLAGS=-O0 CXXFLAGS=-O0 npm_config_nodedir="$$PWD/node" npm_config_build_from_source=true npm rebuild better-sqlite3; \
	touch installed
