# Needs Python 3.11+, a C compiler and rustup. Everything else goes into .venv and target.

PYTHON ?= python3
# `make test PROFILE=dev` tests the quicker build.
PROFILE ?= release
BIN := .venv/bin
WHEEL_TOOLS := $(CURDIR)/target/wheel-tools
PYTEST := $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile
ENGINE_TESTS := cargo test --workspace --test engine --
export PATH := $(PATH):$(HOME)/.cargo/bin
# Cargo would look for the job server of `make --jobs`, which it is not given.
unexport MAKEFLAGS MFLAGS

.PHONY: demo install dev wheel test test-rust test-python test-quick test-wheel
.PHONY: validate soak digests lint format docs rust

demo: install  ## Rank the 65 allocation strategies, then answer a question about a modern drive
	@$(call introduce,examples/strategies.toml)
	$(BIN)/flashlane sweep examples/strategies.toml --out results/strategies
	@$(call introduce,examples/tail_latency.toml)
	$(BIN)/flashlane sweep examples/tail_latency.toml --out results/tail_latency

# Prints the comment that opens a study.
introduce = echo; sed -n '/^\#/!q; s/^\# *//p' $(1); echo

install: .venv/ready rust  ## Build the engine and put the command in .venv/bin
	@echo "Building the engine. The first build takes a few minutes, and its last step is the longest."
	PIP_QUIET=1 VIRTUAL_ENV="$(CURDIR)/.venv" $(BIN)/maturin develop --profile $(PROFILE)
	@$(BIN)/python -m compileall -q python/flashlane  # As pip does, or each command starts slowly.

dev:  ## The same, built quickly and with overflow checks
	$(MAKE) install PROFILE=dev

# It has its own target folder, so that it can be built beside the rest.
wheel: target/wheel-tools/ready rust  ## Build a wheel in dist, for Linux with glibc 2.17 or later
	PATH="$(WHEEL_TOOLS)/bin:$$PATH" maturin build --release --locked --zig \
		--compatibility manylinux2014 --target-dir target/wheel --out dist

test: test-rust test-python lint  ## Run every check and test

test-rust: rust
	cargo test --workspace
	$(if $(FLASHLANE_TEST_DATA),cargo test --workspace --tests real_data -- --ignored --skip iozone)

test-python: install
	$(PYTEST)

test-quick: dev  ## Run the Python tests that are not marked as slow
	$(PYTEST) -m "not slow"

test-wheel: wheel install  ## Install the wheel, and compare its results with those of PROFILE's build
	FLASHLANE_DIST=dist $(BIN)/pytest tests/project/test_wheel.py

validate: rust  ## Print the comparisons with theory and with an independent implementation
	$(ENGINE_TESTS) the_whole_table real_data:: --include-ignored --nocapture

soak: rust  ## Check COUNT random configurations, from seed FIRST, of all FTLs or one KIND
	$(ENGINE_TESTS) conformance::soak --ignored --nocapture

digests: rust  ## Rewrite the pinned digests, after a result has been corrected
	$(ENGINE_TESTS) digests::rewrite --ignored

lint: .venv/ready rust
	@cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
	@cargo clippy --version >/dev/null 2>&1 || rustup component add clippy
	cargo fmt --all --check
	PYO3_PYTHON="$(CURDIR)/$(BIN)/python" cargo clippy --workspace --all-targets -- -D warnings
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	PYTHONPATH=python $(BIN)/lint-imports --no-cache
	$(BIN)/mypy

format: .venv/ready rust
	cargo fmt --all
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

docs: install  ## Write the generated page, docs/keys.md
	$(BIN)/python -c 'from flashlane._engine import keys_page; print(keys_page(), end="")' >docs/keys.md

rust:
	@cargo --version >/dev/null 2>&1 || rustup default stable

.venv/ready: requirements-dev.txt
	$(environment)

target/wheel-tools/ready: requirements-wheel.txt requirements-dev.txt
	$(environment)

# Makes the target's folder a virtual environment, with the first prerequisite's packages.
define environment
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: try make PYTHON=python3.12")'
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --disable-pip-version-check --requirement $<
	touch $@
endef
