PYTHON ?= python3
BIN := .venv/bin
# A worker for each core, so each keeps to one thread.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --dist worksteal

.PHONY: book test test-quick lint

book: .venv/.for-book
	$(BIN)/concord build

test: .venv/.for-tests
	$(PYTEST)

test-quick: .venv/.for-tests
	$(PYTEST) -m 'not slow'

lint: .venv/.for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --quiet tests/style/test_*.py

.venv/.for-book: requirements.txt pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint requirements.txt --editable '.[files,dask]'
	touch $@

.venv/.for-tests: requirements.txt pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --requirement requirements.txt --editable .
	touch $@ .venv/.for-book

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "concord needs Python 3.11 or newer. Try: make PYTHON=python3.12"; exit 1; }
	@$(PYTHON) -c 'import platform, sys; sys.exit(sys.version_info >= (3, 14) and (sys.platform, platform.machine()) == ("darwin", "x86_64"))' || \
		{ echo "On an Intel Mac, Numba needs Python 3.11 to 3.13. Try: make PYTHON=python3.13"; exit 1; }
	$(PYTHON) -m venv .venv
