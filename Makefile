PYTHON ?= python3
DATA ?=
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: serve test lint bytecode test-system openapi pretrained accuracy bench

serve: .venv/serve.stamp
	$(BIN)/gapcast serve $(ARGS)

test: lint bytecode
	$(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/test.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
# import-linter reads one folder, so it gets the package as it is installed.
	rm -rf .venv/layout && mkdir .venv/layout && cp -R gapcast .venv/layout && cp -R models service training .venv/layout/gapcast
	cd .venv/layout && ../bin/lint-imports ../../pyproject.toml --no-cache

test-system: .venv/system.stamp bytecode
	$(BIN)/pytest -q -m system

# As pip does when it installs a wheel. Where Python may not write it, each command would compile the source anew.
bytecode: .venv/test.stamp
	$(BIN)/python -m compileall -q gapcast models service training

openapi: .venv/test.stamp
	$(BIN)/python -c 'import yaml; from gapcast.service.server import worker_app; \
		print(yaml.safe_dump(worker_app().openapi(), sort_keys=False, allow_unicode=True), end="")' > openapi.yaml

pretrained: .venv/test.stamp
	PATH="$(abspath $(BIN)):$$PATH" sh models/pretrained/rebuild.sh $(DATA)

accuracy: .venv/test.stamp .venv-peers/stamp
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.accuracy $(DATA) $(TABLES)

bench: bytecode .venv-peers/stamp
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.engines
	$(BIN)/python -m benchmarks.interfaces
	$(BIN)/python -m benchmarks.extremes

.venv-peers/stamp: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/serve.stamp: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/system.stamp: .venv/test.stamp
	$(INSTALL) '.[ray,system]'
	touch $@

.venv/test.stamp: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[train,test]'
	touch $@ .venv/serve.stamp
