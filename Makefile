# Every target installs what it needs into .venv, with the Python that .python-version names.
PYTHON_VERSION := $(shell cat .python-version)
PYTHON = python$(PYTHON_VERSION)
QUARTO_VERSION = 1.9.38
BIN = $(CURDIR)/.venv/bin
PIP = "$(BIN)/python" -m pip install --quiet
# nbdev writes this index for links between pages, which the site does not use.
SYMBOL_INDEX = podpce/_modidx.py
export PATH := $(BIN):$(PATH)

CONDA := $(shell command -v micromamba || command -v conda)
ifeq ($(shell command -v quarto),)
QUARTO_ENV = .quarto-env/bin/quarto
WITH_QUARTO = "$(CONDA)" run -p "$(CURDIR)/.quarto-env"
endif

.PHONY: demo lab test lint export outputs readme docs bench accuracy trust next

demo: .venv/.runtime
	"$(BIN)/podpce" demo --out podpce-demo

lab: .venv/.lab
	"$(BIN)/jupyter-lab" --ServerApp.root_dir=nbs nbs/guides/01_start.ipynb

test: .venv/.dev
	"$(BIN)/pytest"

lint: .venv/.dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache

export: .venv/.dev
	"$(BIN)/nbdev-export"
	rm $(SYMBOL_INDEX)
	"$(BIN)/ruff" check --quiet --select I --fix podpce
	"$(BIN)/ruff" format --quiet podpce

# Store fresh outputs, which the site shows. NBS picks notebooks.
NBS ?= $(wildcard nbs/*.ipynb nbs/*/*.ipynb)
outputs: export
	TQDM_DISABLE=1 "$(BIN)/jupyter-execute" --inplace $(NBS)
	"$(BIN)/python" tools/still_widgets.py $(NBS)
	"$(BIN)/nbdev-clean"

readme: .venv/.dev $(QUARTO_ENV)
	$(WITH_QUARTO) "$(BIN)/nbdev-readme"

docs: .venv/.dev $(QUARTO_ENV)
	$(WITH_QUARTO) "$(BIN)/nbdev-docs"
	rm $(SYMBOL_INDEX)
	"$(BIN)/python" tools/finish_site.py

# BENCH picks some of: pce pod large models files widgets
BENCH ?= pce pod large models files widgets
bench: .venv/.bench
	for name in $(BENCH); do TQDM_DISABLE=1 "$(BIN)/python" benchmarks/speed_$$name.py || exit; done

accuracy: .venv/.bench
	TQDM_DISABLE=1 "$(BIN)/python" benchmarks/accuracy.py $(ARGS)

trust: .venv/.bench
	TQDM_DISABLE=1 "$(BIN)/python" benchmarks/trust.py $(ARGS)

next: .venv/.bench
	TQDM_DISABLE=1 "$(BIN)/python" benchmarks/next_steps.py $(ARGS)

# The stamp is named after the interpreter, so another version starts a new environment.
.venv/.$(PYTHON):
	@$(PYTHON) -c "" 2>/dev/null || { echo "$(PYTHON) is not on the PATH: install it from https://www.python.org/downloads/, or run 'uv python install $(PYTHON_VERSION)'." >&2; exit 1; }
	$(PYTHON) -m venv --clear .venv
	touch $@

.venv/.runtime: .venv/.$(PYTHON) settings.ini setup.py pyproject.toml
	$(PIP) --editable .
	touch $@

.venv/.lab: .venv/.runtime
	$(PIP) --editable ".[all,lab]"
	touch $@

.venv/.dev: .venv/.runtime
	$(PIP) --editable ".[all,dev]"
	touch $@

# tesuract pins old libraries, and modred's build needs pkg_resources.
.venv/.bench: .venv/.dev
	$(PIP) --editable ".[bench]" "setuptools<80" wheel
	$(PIP) --no-deps --no-build-isolation tesuract==0.2.0 modred==2.1.0
	touch $@

.quarto-env/bin/quarto:
	@test -n "$(CONDA)" || { echo "Quarto is missing: install it from https://quarto.org/docs/get-started/"; exit 1; }
	"$(CONDA)" create --yes --quiet --prefix "$(CURDIR)/.quarto-env" --override-channels --channel conda-forge quarto=$(QUARTO_VERSION)
	touch $@
