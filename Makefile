# Each recipe is one plain Python command; the README gives them for systems without make.
PYTHON ?= python3
RUN := .venv/bin/python
INSTALLED := .venv/installed
RECENT := import sys; sys.version_info >= (3, 11) or sys.exit("ecimp needs Python 3.11 or later, but $(PYTHON) is " + sys.version.split()[0] + ". Name a newer one, as in: make book PYTHON=python3.12")

.PHONY: book test test-slow data record lab page bench lint install

book: $(INSTALLED)
	$(RUN) book/build.py $(OPTIONS)

test: $(INSTALLED)
	$(RUN) -m pytest

test-slow: $(INSTALLED)
	$(RUN) -m pytest -m slow --dist loadgroup tests

data: $(INSTALLED)
	$(RUN) -m data_prep twitter weibo $(if $(SOURCE),--source "$(SOURCE)")

record: $(INSTALLED)
	$(RUN) book/record.py $(or $(OPTIONS),--write)

lab: $(INSTALLED)
	$(RUN) book/lab.py $(OPTIONS)

page: $(INSTALLED)
	$(if $(LOG),,$(error name a log, as in: make page LOG=export.csv KNOBS="L=2 runs=10"))
	$(RUN) book/lab.py --prepare
	$(RUN) -m ecimp.book "$$LOG" $(KNOBS) --folder notebooks

bench: $(INSTALLED)
	$(RUN) -m pip install -q -c constraints.txt -e ".[bench]"
	$(RUN) tests/benchmarks/run.py $(OPTIONS)

lint: $(INSTALLED)
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .
	$(RUN) -m mypy

install: $(INSTALLED)

# A .venv that is missing, unfinished or of too old a Python is made afresh.
$(INSTALLED): pyproject.toml constraints.txt
	@$(RUN) -c 'import pip; $(RECENT)' 2>/dev/null || { $(PYTHON) -c '$(RECENT)' && $(PYTHON) -m venv --clear .venv; }
	$(RUN) -m pip install -q -c constraints.txt -e ".[book,test,dask]"
	touch $@
