PYTHON ?= python3
BIN := .venv/bin
# Many tests wait on a server, so more of them than there are cores.
WORKERS ?= 4

.PHONY: run test benchmarks check format

run: .venv/.local ## Talk to the team in the terminal. `make run ASK="…"` asks one question.
	@if [ -n "$$ASK" ]; then $(BIN)/threadcrew ask "$$ASK"; else $(BIN)/threadcrew chat; fi

test: .venv/.dev ## Run the tests.
	$(BIN)/pytest -q -n $(WORKERS) $(TESTS)

benchmarks: .venv/.dev ## Rerun the speed benchmarks, or those in BENCHMARKS.
	$(BIN)/python -m benchmarks $(BENCHMARKS)

check: .venv/.dev ## Lint, types and the arrows between packages.
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/.local: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --editable '.[local]'
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --editable '.[local,sandbox,dev]'
	@touch $@
