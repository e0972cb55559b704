# Each recipe is one plain Python command; the README gives them for systems without make.
PYTHON ?= python3
RUN := .venv/bin/python
INSTALLED := .venv/installed

.PHONY: book test data lab bench lint install

book: $(INSTALLED)
	$(RUN) book/build.py $(OPTIONS)

test: $(INSTALLED)
	$(RUN) -m pytest

data: $(INSTALLED)
	$(RUN) -m data_prep twitter weibo $(if $(SOURCE),--source "$(SOURCE)")

lab: $(INSTALLED)
	ECIMP_CACHE="$(CURDIR)/_build/cache" $(RUN) -m jupyterlab book $(OPTIONS)

bench: $(INSTALLED)
	$(RUN) -m pip install -q -c constraints.txt -e ".[bench]"
	$(RUN) tests/benchmarks/run.py $(OPTIONS)

lint: $(INSTALLED)
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .
	$(RUN) -m mypy

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(RUN) -m pip install -q -c constraints.txt -e ".[book,test,dask]"
	touch $@
