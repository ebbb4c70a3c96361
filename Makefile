# Pinned programs go here; scripts/tools says how.
TOOLS ?= $(CURDIR)/.tools
export PATH := $(TOOLS)/bin:$(PATH)
export KUBEBUILDER_ASSETS := $(TOOLS)/bin
# Cluster tests mostly wait, so more of them than there are cores can run at once.
export RUST_TEST_THREADS ?= 8

TARGET := $(or $(CARGO_TARGET_DIR),target)

.PHONY: bundle check-charts help build dist tools test simulate fixtures record-release demo lint format bench-render bench-fleet compare-installs

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-18s%s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build target/release/helm-operator
	cargo build --locked --release

ARCHS ?= amd64 arm64
# cargo-auditable lists the crates in the binary, for scanners such as syft.
dist: ## Build the archives and the base image in target/dist/artifacts; ARCHS=amd64 builds one architecture
	cargo install --locked --root "$(TOOLS)" cargo-auditable@0.7.7
	scripts/dist $(ARCHS)

tools: ## Fetch the pinned control plane, Helm and kubectl if they are missing
	@scripts/tools "$(TOOLS)"

test: tools ## Run every test, the cluster tests included; ARGS goes to cargo test
	cargo test --locked --workspace --no-fail-fast $(ARGS)

HISTORIES ?= 10000
simulate: ## Run HISTORIES simulated histories, the first from SEED
	HISTORIES=$(HISTORIES) SEED=$(SEED) cargo test --locked --release --lib seeded_histories -- --nocapture

fixtures: tools ## Ask Helm again for the answers in crates/sprig/tests/fixtures
	scripts/record-fixtures

record-release: tools ## Record what the released BINARY stores and offers, in tests/fixtures/NAME
	@test -x "$(BINARY)" -a -n "$(NAME)" || { echo "usage: make record-release BINARY=FILE NAME=v2" >&2; exit 2; }
	@test ! -e "tests/fixtures/$(NAME)" || { echo "tests/fixtures/$(NAME) exists, and must not change" >&2; exit 2; }
	RECORD_BINARY="$(abspath $(BINARY))" RECORD_NAME="$(NAME)" \
	  cargo test --locked --workspace --test cli --test cluster ::record

bundle: ## Generate the example operator's config/ and bundle/ again
	cargo run --locked --quiet -- generate bundle

check-charts: tools build ## Package any charts and judge the result; ARGS=--help lists the options
	python3 -B benches/charts --product "$(TARGET)/release/helm-operator" $(ARGS)

demo: tools ## Show a release's life on a throwaway control plane
	cargo build --locked
	@scripts/demo "$(TARGET)/debug/helm-operator"

lint: ## Check formatting, and run clippy, ruff, mypy and shellcheck
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	scripts/lint-scripts "$(TOOLS)"

format: ## Format the source
	cargo fmt --all

CHARTS ?= helm-charts
bench-render: tools ## Time rendering against helm template; CHARTS names charts, or folders that hold some
	cargo bench --locked --bench render -- $(CHARTS)

bench-fleet: tools build ## Measure an operator on a fleet; ARGS=--help lists the options
	python3 -B benches/fleet --product "$(TARGET)/release/helm-operator" $(ARGS)

compare-installs: tools build ## Install charts with the operator and with Helm, and compare; ARGS names the charts
	python3 -B benches/installs --product "$(TARGET)/release/helm-operator" $(ARGS)
