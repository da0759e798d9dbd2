# Everything that these targets install stays inside the checkout, but for what scripts/need says.

PYTHON ?= python3
export PATH := $(CURDIR)/.tools/bin:$(CURDIR)/.venv/bin:$(CURDIR)/node_modules/.bin:$(PATH)
export PYTHONPATH := $(CURDIR)/scripts
export CARGO_TARGET_DIR := $(CURDIR)/target
export PYO3_PYTHON := $(CURDIR)/.venv/bin/python

# Some versions of make look for a simple command on their own PATH, not the one above.
RUN := env
JS := bindings-node examples bench/node tests/soak tests/torture/drivers/*.mjs
TESTED := --locked --all-features $(addprefix --package ,redkit redkit-c redkit-tests redkit-torture)
# The scenarios mostly wait, so more of them than there are cores can run at once.
CARGO_TEST := cargo test $(TESTED) -- --test-threads 6
DEPLOYMENTS := sentinel tls-cluster
PORTABLE := lock:: lock_faults:: lock_family:: cache:: bloom:: limiter:: queue:: queue_features:: queue_model:: queue_partitions:: pipeline:: pubsub::

.PHONY: build demo test test-servers bench lint format generate tools \
	bench-scale torture models fuzz soak dist portability picture reference \
	build-python build-node build-c build-examples test-rust test-deployments test-node test-python
.NOTPARALLEL:
MAKEFLAGS += --no-print-directory

# LTO compiles every dependency again at each link. Only what is measured or shipped is worth that.
demo test test-node test-python torture soak picture: export CARGO_PROFILE_RELEASE_LTO := false

build: build-python build-node build-c build-examples

demo: build
	@$(RUN) python examples/red-packet/run.py

# The scenarios mostly wait, so the bindings are built meanwhile.
test: lint
	$(MAKE) test-rust test-deployments & nice $(MAKE) build; built=$$?; wait $$! && exit $$built
	$(MAKE) test-node test-python torture

test-servers: tools
	scripts/test-servers

bench: build-python build-node build-c
	$(RUN) python bench/run.py $(ROWS)

bench-scale: build-python
	$(RUN) python bench/scale.py

# ARGS="--seed 7 --seconds 300 cluster"
torture: build-python build-node build/torture/driver
	cargo test $(TESTED) --no-run  # builds the program too, with no second build of the core
	$(RUN) target/debug/redkit-torture $(ARGS)

build/torture/driver: tests/torture/drivers/driver.cpp build-c
	@mkdir -p $(@D)
	$(CXX) -std=c++17 -Wall -Wextra -Werror -Ibuild/prefix/include $< -Lbuild/prefix/lib -lredkit -pthread -ldl -lm -o $@

models:
	@scripts/need spin
	$(RUN) $(PYTHON) tests/models/check.py

fuzz: build-python
	$(RUN) python tests/fuzz/run.py $(FUZZ)

soak: build-python build-node build-c
	$(RUN) python tests/soak/run.py --leak
	$(RUN) python tests/soak/run.py $(SOAK)

# ARGS="--only wheel"
dist: build-python
	$(RUN) python -m packages $(ARGS)

portability:
	scripts/portability

picture: build-python
	$(RUN) python scripts/picture.py

reference: tools
	scripts/reference/build

tools: .venv/.installed node_modules/.installed
	@scripts/need redis-server
	@scripts/need cmake
	@scripts/need boost

.venv/.installed: requirements-dev.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --requirement $<
	@touch $@

node_modules/.installed: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund
	@touch $@

build-python: tools
	$(RUN) -u CONDA_PREFIX VIRTUAL_ENV="$(CURDIR)/.venv" maturin develop --release --locked

build-node: tools
	node bindings-node/build.mjs

build-c: tools
	$(RUN) cmake -S bindings-c -B build/c -DCMAKE_INSTALL_PREFIX=build/prefix -DCMAKE_INSTALL_MESSAGE=NEVER
	$(RUN) cmake --build build/c --target install

build-examples: build-c
	cargo build --release --locked --package redkit-examples --examples
	$(RUN) cmake -S examples/cpp -B build/examples -DCMAKE_PREFIX_PATH="$(CURDIR)/build/prefix"
	$(RUN) cmake --build build/examples --parallel 2

# The C and C++ code is linted by building it with warnings as errors.
lint: tools
	cargo fmt --all --check
	cargo fmt --check --manifest-path bench/rust/Cargo.toml
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	cargo clippy --locked --package redkit -- --deny warnings
	cargo clippy --locked --manifest-path bench/rust/Cargo.toml -- --deny warnings
	$(RUN) python -m generate --check
	$(RUN) ruff format --check .
	$(RUN) ruff check .
	$(RUN) mypy bindings-python/redkit scripts bench/*.py bench/python
	$(RUN) mypy examples
	$(RUN) mypy tests/models tests/fuzz tests/torture/drivers bindings-c/tests/misuse.py
	$(RUN) mypy tests/soak/run.py
	$(RUN) prettier --check --log-level warn $(JS)
	$(RUN) oxlint --deny-warnings $(JS)
	$(RUN) tsc --project bindings-node --noEmit
	$(CXX) -std=c++17 -Wall -Wextra -Werror -fsyntax-only -Ibindings-c/include bench/cpp/driver.cpp tests/soak/driver.cpp

test-rust: tools
	$(CARGO_TEST)

# The scenarios that do not choose their own deployment, again on others.
test-deployments: tools
	for kind in $(DEPLOYMENTS); do \
		REDKIT_DEPLOYMENT=$$kind $(CARGO_TEST) --quiet $(PORTABLE) || exit; \
	done

test-node: build-node
	node --test --test-reporter spec bindings-node/tests/*.test.mjs

test-python: build
	$(RUN) pytest

format: tools
	cargo fmt --all
	cargo fmt --manifest-path bench/rust/Cargo.toml
	$(RUN) ruff format .
	$(RUN) prettier --write --log-level warn $(JS)

generate: tools
	$(RUN) python -m generate
	$(RUN) python bench/chart.py
	REDKIT_GENERATE=1 cargo test --locked --package redkit-c
