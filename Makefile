PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements/constraints.txt --editable
PYTEST := -m pytest --dist loadscope --no-loadscope-reorder
# These tests mostly wait, and the others compute.
WAITING := test/nodes test/pages

# These environments hold their own ROS. A sourced one must not mix with it.
unexport PYTHONPATH AMENT_PREFIX_PATH ROS_DISTRO RMW_IMPLEMENTATION _ROS_WHEELS_BOOTSTRAP_COMPLETE
export LD_LIBRARY_PATH := $(shell echo "$$LD_LIBRARY_PATH" | tr : '\n' | grep -v '^/opt/ros/' | paste -sd:)
# The tests start hundreds of processes, which must not each compile the same modules.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint test-kilted test-waiting test-computing test-jazzy test-research install

demo: .venv/.demo
	$(BIN)/airhockey up sim viewer:=true $(ARGS)

install: .venv/.all

# The tests that wait run one release after the other. All else takes the time that they leave.
# Compiling only what gets imported shortens both installations.
test: export PIP_COMPILE := 0
test:
	$(MAKE) --jobs --keep-going --output-sync=target lint test-kilted FIRST=test-jazzy SELECT="not long"

lint: .venv/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	nice $(BIN)/mypy

test-kilted: test-waiting test-computing

test-waiting: $(FIRST) .venv/.all
	$(BIN)/python $(PYTEST) --numprocesses 3 $(WAITING)

test-computing: .venv/.all
	nice $(BIN)/python $(PYTEST) --numprocesses 2 $(WAITING:%=--ignore=%)

test-research: .venv/.all
	$(BIN)/python $(PYTEST) --numprocesses 3 --research -m research

ifeq ($(shell uname -sm),Linux x86_64)
test-jazzy: .venv-jazzy/.all
	.venv-jazzy/bin/python $(PYTEST) --numprocesses 3 -m "$(SELECT)" test/nodes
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
