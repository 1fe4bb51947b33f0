# Every target does its own set-up, in a virtual environment inside the checkout.
#
#   make demo [BAG=path]     the live node on a recording; writes out/demo.gif
#   make test [TESTS=...]    the tests; TESTS are arguments for pytest
#   make lint                ruff, mypy and import-linter
#   make model MOTIONS=dir   remakes the bundled models from a folder of BVH files
#
# ROS_PREFIX goes before each command that starts a node, such as a wrapper for a network sandbox.
# PYTHON, VENV, VENV_FLAGS, PINS (arguments for pip) and TEST_PACKAGES choose another environment.

PYTHON ?= python3
ROS_PREFIX ?=
# The bundled model's recipe.
SYNTH_OPTIONS ?= --frames 300000
TRAIN_OPTIONS ?= --memory 5000 --points 2400000 --leaves 17000 --vote-leaves 140000 \
	--refine-poses 900000 --refine-leaves 640 --holdout 0.002 --no-label-check
NETWORK_OPTIONS ?=

# A sourced ROS 2 brings rclpy, built against the system's numpy. Otherwise it comes as wheels.
SOURCED := $(and $(ROS_DISTRO),$(shell $(PYTHON) -c 'import rclpy; print(1)' 2>/dev/null))
ifdef SOURCED
VENV ?= .venv-$(ROS_DISTRO)
VENV_FLAGS ?= --system-site-packages
# onnxruntime asks for a later patch of Humble's numpy, and numba fails beside an older coverage.
ROS_PACKAGES := 'numpy~=$(shell $(PYTHON) -c 'import numpy; print(numpy.__version__)')' 'coverage>=7.6.1'
TEST_PACKAGES ?= -e '.[test]'
else
VENV ?= .venv
ROS_PACKAGES := -r requirements/ros-wheels.txt
TEST_PACKAGES ?= -e '.[test,networks]' torch==2.13.0
endif

BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
FORESTWALK := $(BIN)/python -m forestwalk_ros.cli

.PHONY: demo test lint setup model

demo: setup
	$(ROS_PREFIX) $(FORESTWALK) demo $(if $(BAG),"$(BAG)") --overwrite

test: $(VENV)/.has-tests
	$(ROS_PREFIX) $(BIN)/python -m pytest $(TESTS)

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

setup: $(VENV)/.has-package

# Run it again to resume, or delete out/model to start afresh. A report stays in there.
model: out/model/networks.npz out/model/guided.npz out/model/body.npz
	for name in networks guided body; do \
	    cp out/model/$$name.npz models/$$name.npz.new && mv models/$$name.npz.new models/$$name.npz; \
	done

NEED_MOTIONS = $(if $(MOTIONS),,$(error name a folder of BVH files: make model MOTIONS=folder))

# Left alone, malloc returns each step's tensors to the system, and a fifth of the time goes on that.
out/model/networks.npz: | $(VENV)/.has-tests
	$(NEED_MOTIONS)
	MALLOC_MMAP_THRESHOLD_=2000000000 MALLOC_TRIM_THRESHOLD_=4000000000 \
	    $(BIN)/python tools/train_networks.py -o $@ --motions "$(MOTIONS)" $(NETWORK_OPTIONS)

out/model/guided.npz: out/model/networks.npz
	$(BIN)/python tools/train_guided.py $< -o $@ --motions "$(MOTIONS)"

out/model/body.npz: | setup
	$(NEED_MOTIONS)
	$(FORESTWALK) synth -o out/model/clips --motions "$(MOTIONS)" $(SYNTH_OPTIONS)
	$(FORESTWALK) train out/model/clips -o $@ $(TRAIN_OPTIONS)

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV_FLAGS) $(VENV)

$(VENV)/.has-package: setup.py requirements/ros-wheels.txt | $(VENV)/pyvenv.cfg
	@echo "Installing into $(VENV); the first time takes a minute or two."
	$(PIP) $(PINS) $(ROS_PACKAGES) -e .
	touch $@

$(VENV)/.has-tests: $(VENV)/.has-package test/build-messages
	$(PIP) $(PINS) $(ROS_PACKAGES) $(TEST_PACKAGES)
	$(if $(SOURCED),,test/build-messages $(VENV) || echo "The tests of TF, detections and ROS4HRI will skip.")
	touch $@

$(VENV)/.has-lint: requirements/lint.txt $(VENV)/.has-tests
	$(PIP) -r $<
	touch $@
