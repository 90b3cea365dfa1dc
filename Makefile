PYTHON ?= python3

# Weights that lie beside the checkout need no download.
ifneq ($(wildcard ../shared/models),)
export FEWFACE_MODELS ?= $(abspath ../shared/models)
endif

.PHONY: demo test lint

demo: .venv-demo/installed
	.venv-demo/bin/python examples/demo.py demo

test: .venv/installed
	.venv/bin/pytest -n auto

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports
	npx --yes @biomejs/biome@2.6.12 check --error-on-warnings

.venv/installed: EXTRAS = [test,lint]

%/installed: pyproject.toml examples/requirements.txt
	$(PYTHON) -m venv $*
	$*/bin/pip install --quiet --disable-pip-version-check -e ".$(EXTRAS)" -r examples/requirements.txt
	touch $@
