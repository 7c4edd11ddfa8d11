# Every target sets up .venv first, with only what that target needs.
# `make PYTHON=python3.12 test` chooses the Python that .venv is made from.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check

.PHONY: report test test-fast lint bench notebooks
# Two pips must not write to .venv at once.
.NOTPARALLEL:

report: .venv/has-package
	VMPERF_PROGRESS=1 $(BIN)/vmperf report -o reports

test: .venv/has-test .venv/has-jupyterlab
	$(BIN)/pytest -n 2 --dist loadscope --no-loadscope-reorder

test-fast: .venv/has-test
	$(BIN)/pytest -n 2 --dist loadscope -m "not slow"

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy vmperf
	$(BIN)/lint-imports

bench: .venv/has-test .venv/has-otava .venv/has-release-0.1
	$(BIN)/python -m tests.benchmarks $(CASES)

notebooks: .venv/has-test
	$(BIN)/python -m tests.store_notebooks

.venv/has-package: EXTRA :=
.venv/has-test: EXTRA := [test]
.venv/has-lint: EXTRA := [lint]
.venv/has-package .venv/has-test .venv/has-lint: setup.cfg pyproject.toml | $(BIN)/pip
	@echo "Installing vmperf$(EXTRA) into .venv; the first time takes a minute or two."
	$(PIP) install --quiet --editable '.$(EXTRA)'
	@touch $@

# Only the explorer's browser test uses JupyterLab, which would slow every import of nbformat.
.venv/has-jupyterlab: | $(BIN)/pip
	$(BIN)/python -m venv --without-pip .venv/jupyterlab
	$(PIP) --python .venv/jupyterlab/bin/python install --quiet 'jupyterlab>=4' 'jupyterlab_widgets>=3'
	@touch $@

# Only the history benchmark uses Apache Otava, which pins NumPy and SciPy.
.venv/has-otava: | $(BIN)/pip
	$(BIN)/python -m venv --without-pip .venv/otava
	$(PIP) --python .venv/otava/bin/python install --quiet 'apache-otava==0.8.*'
	@touch $@

# A baseline of the memory benchmark.
.venv/has-release-0.1: | $(BIN)/pip
	$(BIN)/python -m venv --without-pip .venv/release-0.1
	$(PIP) --python .venv/release-0.1/bin/python install --quiet 'git+file://$(CURDIR)@e841262'
	@touch $@

# pip comes last in a new environment, so a half-made one is made again.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
	  echo "vmperf needs Python 3.11 or later, but $(PYTHON) is" \
	    "$$(command -v $(PYTHON) >/dev/null && $(PYTHON) --version 2>&1 || echo 'not usable')." \
	    "Name another one: make PYTHON=python3.12 $(MAKECMDGOALS)" >&2; \
	  exit 1; }
	$(PYTHON) -m venv .venv
