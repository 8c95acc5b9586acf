# Every target installs the tools it lacks. See README.md.
TOOLS := scripts/with-tools.sh
# Apart from the native build, so that neither waits for the other's lock.
WASM := CARGO_TARGET_DIR=$(CURDIR)/target/web
PAGE := target/page/index.html
PAGE_SOURCES := Cargo.toml Cargo.lock Trunk.toml $(shell find core static web -name target -prune -o -type f -print)
NODE_MODULES := tests/browser/node_modules/.package-lock.json

export TLPHA_PAGE := $(CURDIR)/target/page

.PHONY: run build test lint site package doc test-tools

run: build
	target/release/tlpha serve

build: $(PAGE)
	$(TOOLS) cargo build --release --locked --bin tlpha

$(PAGE): $(PAGE_SOURCES)
	$(WASM) $(TOOLS) trunk build --release --locked

test-tools:
	scripts/install-test-tools.sh

$(NODE_MODULES): tests/browser/package-lock.json | test-tools
	npm ci --prefix tests/browser --no-audit --no-fund

test: test-tools $(PAGE) $(NODE_MODULES)
	$(TOOLS) cargo test --release --locked --no-fail-fast
	npm test --prefix tests/browser

lint: $(PAGE) $(NODE_MODULES) doc
	$(TOOLS) cargo fmt --all --check
	$(TOOLS) cargo clippy --release --locked --all-targets -- -D warnings
	$(WASM) $(TOOLS) cargo clippy --release --locked --target wasm32-unknown-unknown -p tlpha-web -p tlpha-worker -- -D warnings
	tests/browser/node_modules/.bin/eslint --config tests/browser/eslint.config.js .
	scripts/lint-python.sh
	scripts/lint-workflows.sh

site: $(PAGE)
	rm -rf target/site
	cp -R target/page target/site

package: build
	scripts/package.sh

doc: $(PAGE)
	RUSTDOCFLAGS=-Dwarnings $(TOOLS) cargo doc --release --locked --no-deps --lib
