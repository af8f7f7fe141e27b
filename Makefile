# Everything installs into .venv, at the versions in constraints.txt.
PYTHON ?= $(firstword $(foreach name,python3 python3.13 python3.12 python3.11,$(shell \
	$(name) -c 'import sys; (3, 11) <= sys.version_info < (3, 14) and print(sys.executable)' 2>/dev/null)))
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraints constraints.txt

.PHONY: demo airflow test lint wheel-test cluster cluster-stop bench bench-cluster constraints

demo: .venv/plain
	$(BIN)/alsoliked demo

airflow: .venv/plain
	$(BIN)/alsoliked airflow

test: .venv/full
	$(BIN)/python cluster/cluster.py isolated $(BIN)/pytest $(TESTS)

lint: .venv/full
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-test: .venv/plain
	tests/wheel.sh

cluster: .venv/full
	$(BIN)/python cluster/cluster.py start

cluster-stop: .venv/full
	$(BIN)/python cluster/cluster.py stop

bench: .venv/bench
	$(BIN)/python benchmarks/against_peers.py
	$(BIN)/python benchmarks/everything_else.py

bench-cluster: .venv/full
	$(BIN)/python cluster/cluster.py isolated $(BIN)/python benchmarks/against_mahout.py

constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate --all-extras \
		--group test --group lint --group bench --output-file constraints.txt pyproject.toml

$(BIN)/uv:
	$(if $(PYTHON),,$(error alsoliked needs Python 3.11, 3.12 or 3.13))
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check 'uv==0.14.*'

.venv/plain: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable .
	@touch $@

.venv/full: .venv/plain
	$(INSTALL) --editable '.[spark,postgres]' --group test --group lint
	@touch $@

.venv/bench: .venv/plain
	$(INSTALL) --group bench
	@touch $@
