PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements/constraints.txt --editable
PYTEST := -m pytest --numprocesses 3 --dist loadscope

# These environments hold their own ROS. A sourced one must not mix with it.
unexport PYTHONPATH AMENT_PREFIX_PATH ROS_DISTRO RMW_IMPLEMENTATION _ROS_WHEELS_BOOTSTRAP_COMPLETE
export LD_LIBRARY_PATH := $(shell echo "$$LD_LIBRARY_PATH" | tr : '\n' | grep -v '^/opt/ros/' | paste -sd:)

.PHONY: demo test lint test-kilted test-jazzy install environments
.NOTPARALLEL:

demo: .venv/.demo
	$(BIN)/airhockey up sim viewer:=true $(ARGS)

install: .venv/.all

test: environments lint test-kilted test-jazzy

lint: .venv/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-kilted: .venv/.all
	$(BIN)/python $(PYTEST)

ifeq ($(shell uname -sm),Linux x86_64)
# Both at once, since installing is a third of the time on a fresh machine.
environments:
	$(MAKE) .venv-jazzy/.all & other=$$!; $(MAKE) .venv/.all; code=$$?; wait $$other && exit $$code

test-jazzy: .venv-jazzy/.all
	.venv-jazzy/bin/python $(PYTEST) test/nodes
else
environments: install

test-jazzy:
	@echo "Skipping the node tests on Jazzy: the ROS wheels exist for Linux x86-64 only."
endif

%/bin/python:
	$(PYTHON) -m venv $*

.venv/.demo: setup.py requirements/constraints.txt | .venv/bin/python
	$(INSTALL) ".[demo]"
	touch $@

.venv/.all: setup.py requirements/constraints.txt | .venv/bin/python
	$(INSTALL) ".[demo,camera,wrap,study,ray,dev]"
	touch $@ .venv/.demo

.venv-jazzy/.all: setup.py requirements/jazzy.txt | .venv-jazzy/bin/python
	.venv-jazzy/bin/python -m pip install --quiet --requirement requirements/jazzy.txt --editable .
	touch $@
