# Each target runs specmill, which is installed on first use from << requirements >>.
# To use a copy that you have already: make SPECMILL=specmill

PYTHON ?= python3
SPECMILL ?= << venv >>/bin/specmill
TOOL = $(filter << venv >>/%,$(SPECMILL))
<% include "targets.mk" %>

<< venv >>/bin/specmill: << requirements >>
	@echo "Installing specmill into << venv >>" >&2
	@$(PYTHON) -m venv --clear << venv >>
	@<< venv >>/bin/python -m pip install --quiet --disable-pip-version-check -r << requirements >> >&2

<% include "github.mk" %>
