PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements/constraints.txt --editable
PYTEST := -m pytest --numprocesses 3 --dist loadscope --no-loadscope-reorder

# These environments hold their own ROS. A sourced one must not mix with it.
unexport PYTHONPATH AMENT_PREFIX_PATH ROS_DISTRO RMW_IMPLEMENTATION _ROS_WHEELS_BOOTSTRAP_COMPLETE
export LD_LIBRARY_PATH := $(shell echo "$$LD_LIBRARY_PATH" | tr : '\n' | grep -v '^/opt/ros/' | paste -sd:)
# The tests start hundreds of processes, which must not each compile the same modules.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint test-kilted test-jazzy test-research install
.NOTPARALLEL:

demo: .venv/.demo
	$(BIN)/airhockey up sim viewer:=true $(ARGS)

install: .venv/.all

# The node tests mostly wait, so Jazzy's run while the larger environment installs and lints.
# Compiling only what gets imported shortens both installations.
test: export PIP_COMPILE := 0
test:
	$(MAKE) test-jazzy SELECT="not long" & other=$$!; $(MAKE) lint; code=$$?; wait $$other && exit $$code
	$(MAKE) test-kilted

lint: .venv/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-kilted: .venv/.all
	$(BIN)/python $(PYTEST)

test-research: .venv/.all
	$(BIN)/python $(PYTEST) --research -m research

ifeq ($(shell uname -sm),Linux x86_64)
test-jazzy: .venv-jazzy/.all
	.venv-jazzy/bin/python $(PYTEST) -m "$(SELECT)" test/nodes
else
test-jazzy:
	@echo "Skipping the node tests on Jazzy: the ROS wheels exist for Linux x86-64 only."
endif

# The pip that comes with Python 3.10 searches for a long time without resolving these requirements.
%/.pip:
	$(PYTHON) -m venv --upgrade-deps $* > /dev/null
	touch $@

.venv/.demo: setup.py requirements/constraints.txt | .venv/.pip
	$(INSTALL) ".[demo]"
	touch $@

.venv/.all: setup.py requirements/constraints.txt | .venv/.pip
	$(INSTALL) ".[demo,camera,urdf,wrap,study,ray,dev]"
	touch $@ .venv/.demo

.venv-jazzy/.all: setup.py requirements/jazzy.txt | .venv-jazzy/.pip
	.venv-jazzy/bin/python -m pip install --quiet --requirement requirements/jazzy.txt --editable .
	touch $@
