# Each target runs specmill, which is installed on first use from << requirements >>.
# To use a copy that you have already: make SPECMILL=specmill

ifeq ($(OS),Windows_NT)
PYTHON ?= python
SPECMILL_BIN = << venv >>/Scripts
SPECMILL_PROGRAM = $(SPECMILL_BIN)/specmill.exe
else
PYTHON ?= python3
SPECMILL_BIN = << venv >>/bin
SPECMILL_PROGRAM = $(SPECMILL_BIN)/specmill
endif
SPECMILL ?= $(SPECMILL_PROGRAM)
TOOL = $(filter << venv >>/%,$(SPECMILL))
<% include "targets.mk" %>

$(SPECMILL_PROGRAM): << requirements >>
	@echo "Installing specmill into << venv >>" >&2
	@$(PYTHON) -m venv --clear << venv >>
	@$(SPECMILL_BIN)/python -m pip install --quiet --disable-pip-version-check -r << requirements >> >&2

<% include "github.mk" %>
