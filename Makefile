PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-arm check wheel-check bench submission

demo: .venv/installed
	mkdir -p build
	./hyperparam_tune 10 samples/digits_train.json samples/digits_val.json samples/digits_test.json
	$(BIN)/nearwood report samples/penguins.csv --target species -o build/report.html

test: .venv/installed-dev
	$(BIN)/pytest -q

test-arm: .venv/installed
	scripts/test_on_arm.sh $(BIN)/python build/arm

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: .venv/installed-dev
	scripts/check_wheel.sh $(BIN)/python

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks $(SUITES)

submission:
	$(PYTHON) scripts/make_submission.py "$(NETID)" build

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Bytecode is compiled here because commands start much sooner with it, and some machines never write it.
.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[cluster,$*]"
	touch $@
