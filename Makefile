PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
READY := .venv/.ready

.PHONY: setup run test test-plain repro tables docs bench mlflow lock

run: $(READY)
	$(BIN)/python -m run method=mssvdd

setup: $(READY)

$(READY): requirements.lock pyproject.toml .python-version
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14))' || { echo "Python 3.14 is needed. If it has another name, use: make PYTHON=/path/to/python"; exit 1; }
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.lock -e .
	touch $@

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadgroup

test-plain: $(READY)
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python tests/plain_install.py

repro: $(READY)
	PATH="$(CURDIR)/$(BIN):$$PATH" dvc repro

tables: $(READY)
	$(BIN)/python -m commonspace.pipeline tables

docs: $(READY)
	rm -rf site
	$(BIN)/python -m manual

bench: $(READY)
	$(BIN)/python -m benchmarks

mlflow: $(READY)
	@$(BIN)/python -m commonspace.tracking.links sqlite:///mlflow.db http://127.0.0.1:5000
	MLFLOW_DISABLE_TELEMETRY=true MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false \
	$(BIN)/mlflow ui --backend-store-uri sqlite:///mlflow.db --host 127.0.0.1 --workers 1

lock: $(READY)
	$(BIN)/uv pip compile --quiet --universal --upgrade --python-version 3.14 --all-extras --no-header --no-annotate pyproject.toml -o requirements.lock
