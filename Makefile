# `make run ARGS="mirror demo"` passes arguments to mien, and `make test ARGS="-k osc"` to pytest.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Many tests wait for clips that play in real time, so three run at once even on two cores.
JOBS ?= 3

.PHONY: run test lint assets benchmark clean

run: $(VENV)/has-mien
	$(BIN)/mien $(ARGS)

test: $(VENV)/has-test
	$(BIN)/python -m pytest --numprocesses=$(JOBS) --dist=loadfile $(ARGS)

lint: $(VENV)/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

assets: $(VENV)/has-workshop
	$(BIN)/python -m workshop.fit $(ARGS)

benchmark: $(VENV)/has-test
	$(BIN)/python -m benchmarks.speed $(ARGS)

clean:
	rm -rf build dist *.egg-info .*_cache .hypothesis

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"Mien needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-mien: pyproject.toml setup.py | $(BIN)/pip
	$(BIN)/python -m pip install $(PIP_ARGS) -e .
	touch $@

$(VENV)/has-test $(VENV)/has-workshop: $(VENV)/has-%: pyproject.toml setup.py | $(BIN)/pip
	$(BIN)/python -m pip install $(PIP_ARGS) -e ".[$*]"
	touch $@ $(VENV)/has-mien
