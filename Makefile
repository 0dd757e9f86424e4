# `make run ARGS="mirror demo"` passes arguments to mien, and `make test ARGS="-k osc"` to pytest.
# The first of these that is Python 3.14, as pyproject.toml requires, makes the environment.
PYTHON ?= python3 python3.14
SUPPORTED := -c 'import sys; sys.exit(sys.version_info[:2] != (3, 14))'
VENV ?= .venv
BIN := $(VENV)/bin
# Many tests wait for clips that play in real time, so three run at once even on two cores.
JOBS ?= 3
# These take most of the time, so only `make test ALL=1` runs them.
SLOW := tests/end_to_end tests/engines tests/workshop tests/test_manual.py

.PHONY: run test lint assets benchmark clean new-venv

run: $(VENV)/has-mien
	$(BIN)/mien $(ARGS)

test: $(VENV)/has-test
	MESA_SHADER_CACHE_DIR="$$(cd $(VENV) && pwd)/shaders" $(BIN)/python -m pytest \
		--numprocesses=$(JOBS) --dist=loadfile $(if $(ALL),,$(SLOW:%=--ignore=%)) $(ARGS)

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

# An environment whose Python is unsupported, or has gone, is never reused.
ifneq ($(shell $(BIN)/python $(SUPPORTED) 2>/dev/null && echo usable),usable)
NEW_VENV := new-venv
endif

# Only .venv is ever deleted, since a folder that the user named may hold anything.
new-venv:
	@python=; for each in $(PYTHON); do $$each $(SUPPORTED) 2>/dev/null && python=$$each && break; done; \
	if [ -z "$$python" ]; then \
		echo "Mien needs Python 3.14. Install it, or name it: make PYTHON=/opt/bin/python3.14" >&2; \
		exit 1; \
	elif [ -z "$$(ls -A $(VENV) 2>/dev/null)" ]; then :; \
	elif [ $(VENV) = .venv ]; then \
		echo "Replacing .venv, which has no Python 3.14"; rm -rf .venv; \
	else \
		echo "$(VENV) has no Python 3.14. Delete it, or name another VENV" >&2; \
		exit 1; \
	fi; \
	echo "$$python -m venv $(VENV)"; $$python -m venv $(VENV)

# A first try that lacked Debian's python3-venv leaves an environment with no pip.
$(BIN)/pip: | $(NEW_VENV)
	@test -e $@ || $(BIN)/python -m ensurepip --default-pip

$(VENV)/has-mien: pyproject.toml setup.py $(NEW_VENV) | $(BIN)/pip
	$(BIN)/python -m pip install $(PIP_ARGS) -e .
	touch $@

$(VENV)/has-test $(VENV)/has-workshop: $(VENV)/has-%: pyproject.toml setup.py $(NEW_VENV) | $(BIN)/pip
	$(BIN)/python -m pip install $(PIP_ARGS) -e ".[$*]"
	touch $@ $(VENV)/has-mien
