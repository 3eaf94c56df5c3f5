# .venv is made with the first of these that concord supports.
PYTHON ?= python3 python3.14 python3.13 python3.12 python3.11
# On an Intel Mac, Numba has no wheel for 3.14.
CHECK_VERSION := import platform, sys; \
	is_intel_mac = (sys.platform, platform.machine()) == ("darwin", "x86_64"); \
	sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13 if is_intel_mac else 14))
BIN := .venv/bin
# A worker for each core, so each keeps to one thread.
# The tests start Python hundreds of times, so they let it keep its compiled modules.
PYTEST := OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses auto --dist worksteal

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
	@for python in $(PYTHON); do \
		if $$python -c '$(CHECK_VERSION)' 2>/dev/null; then exec $$python -m venv .venv; fi; \
	done; \
	echo "concord needs Python 3.11 to 3.14 (to 3.13 on an Intel Mac), and found none among: $(PYTHON)"; \
	echo "Install Python 3.13, from python.org or with 'uv python install 3.13', and run make again."; \
	echo "If it is not on your PATH, name it: make book PYTHON=/path/to/python3.13"; \
	exit 1
