BIN := .venv/bin
CASES ?= ../shared/cases

.PHONY: demo test lint scoreboard

demo: .venv/.run
	$(BIN)/twinproof demo

test: .venv/.test
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

scoreboard: .venv/.run
	$(BIN)/python -m benchmarks.scoreboard $(CASES)

.venv/.run: pyproject.toml scripts/setup
	scripts/setup run
	touch $@

.venv/.test: pyproject.toml scripts/setup
	scripts/setup test
	touch $@ .venv/.run
