BIN := .venv/bin
CASES ?= ../shared/cases ../shared/misses
PULLS ?= ../shared/pulls

# Tests install real apps' dependencies. Keeping them makes every run after the first quicker.
export TWINPROOF_TEST_CACHE ?= $(HOME)/.cache/twinproof

.PHONY: demo test test-slow test-near-misses lint scoreboard mutants steadiness pulls bench stack chaos load fuzz

demo: .venv/.run
	$(BIN)/twinproof demo

test: .venv/.test
	$(BIN)/pytest -n 2 --dist loadfile

test-slow: .venv/.test
	$(BIN)/pytest -n 2 -m slow

test-near-misses: .venv/.test
	$(BIN)/pytest -n 2 -m slow tests/proof/test_near_misses.py

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

scoreboard: .venv/.run
	$(BIN)/python -m benchmarks.scoreboard $(CASES)

mutants: .venv/.run
	$(BIN)/python -m benchmarks.mutants $(wildcard $(CASES)) tests/cases

steadiness: .venv/.run
	$(BIN)/python -m benchmarks.steadiness $(wildcard $(CASES) $(PULLS)/app)

pulls: .venv/.run
	$(BIN)/python -m benchmarks.pulls $(PULLS)

bench: .venv/.test
	$(BIN)/python -m benchmarks.bench

load: .venv/.test
	$(BIN)/python -m benchmarks.load

fuzz: .venv/.test
	$(BIN)/python -m benchmarks.fuzz

stack: .venv/.test
	$(BIN)/python scripts/stack

chaos: .venv/.test
	$(BIN)/python -m benchmarks.crashes
	$(BIN)/python -m benchmarks.chaos

.venv/.run: pyproject.toml scripts/setup
	scripts/setup run
	touch $@

.venv/.test: pyproject.toml scripts/setup
	scripts/setup test
	touch $@ .venv/.run
