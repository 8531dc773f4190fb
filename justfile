# Run these through ./dev, which first installs what they need.
#
# The host is always built with --workspace, in the dev profile: other features or another
# profile would compile wasmtime again.

set positional-arguments

target := env("CARGO_TARGET_DIR", "target")
python := target / "lib/saltern/python.code"

# The two workspaces share deny.toml, so each has entries there that it does not need.
deny := "cargo deny --locked check --allow unmatched-skip --allow unnecessary-skip licenses bans sources"

[private]
default:
    @just --list --unsorted

# Apply an example tree to a scratch folder
demo: build
    examples/demo/run "{{ target }}/debug/saltern"

# Build target/debug/saltern
build:
    cargo build --workspace

# Run every check and test
test: lint
    cd modules && cargo test --workspace
    cargo test --workspace --no-fail-fast

# Run the end-to-end tests, or those whose names contain a text
e2e *filter:
    cargo test --workspace --test e2e -- "$@"

# Time a release build beside Salt, CFEngine and tar; `--formulas DIR` adds those, and `--only TEXT` picks rows
bench *flags: interpreter
    tools=$(tools/ensure-test-tools path) && tests/bench/speed.py "{{ target }}/release/saltern" \
        "$tools/salt3008/bin/salt-call" --cfengine "$tools/cfengine" --python "{{ python }}" \
        --tarball "$tools"/glibc/usr/src/glibc/glibc-*.tar.xz --chart docs/speed.svg "$@"

# List the functions that runs enter, for the linker. Run it after changing the compiler or a dependency
order-functions:
    cargo build --release
    tools/order-functions "{{ target }}/release/saltern" >"{{ target }}/hot-functions.txt"
    mv "{{ target }}/hot-functions.txt" runtime/cli/

# Run 100 tenants through `saltern serve`, one of them spinning and allocating. It needs root
bench-tenants *options:
    cargo build --release
    tests/bench/tenants.py "{{ target }}/release/saltern" "$@"

# Time 50 states of libraries beside Salt, against real servers. It needs root
bench-libraries:
    cargo build --release
    SALTERN_BENCH=1 SALTERN_BIN="$(realpath "{{ target }}/release/saltern")" cargo test --workspace --test e2e -- --nocapture libraries::cost

# Time `saltern ssh` beside salt-ssh and Ansible, against real sshd. It needs root
bench-ssh rounds="5":
    cargo build --release
    SALTERN_BENCH="$1" SALTERN_BIN="$(realpath "{{ target }}/release/saltern")" cargo test --workspace --test e2e -- --nocapture ssh::cost

# Time the repair of drift among 1,000 files, and measure what watching them costs
bench-drift *options:
    cargo build --release
    SALTERN_BIN="{{ target }}/release/saltern" python3 -B tests/bench/drift.py "$@"

# Kill a run 1,000 times, and make each of its file system calls fail in turn
faults:
    SALTERN_TEST_THOROUGH=1 cargo test --workspace --test e2e -- --nocapture faults::injected
    SALTERN_TEST_THOROUGH=1 cargo test --workspace --test e2e -- --nocapture replacing::steps

# Fuzz each parser, or those named, for so many seconds each
fuzz seconds="300" *targets:
    fuzz/run "$@"

# Compare generated Jinja expressions and YAML scalars with Salt's own renderer
compare-rendering count="20000" seed="2": build
    "$(tools/ensure-test-tools path)/salt3008/bin/python" tests/render/generated.py \
        "{{ target }}/debug/saltern" --count "$1" --seed "$2"

# Write docs/reference from the manifests
reference: build
    tools/write-reference "{{ target }}/debug/saltern" docs/reference

# Make a .deb, an .rpm and a tarball in target/packages, of Saltern and of its Python interpreter
package: interpreter
    packaging/build "{{ target }}/release/saltern" "{{ target }}/packages"
    packaging/build --python "{{ python }}" "{{ target }}/release/saltern" "{{ target }}/packages"

# Build target/release/saltern, and the Python interpreter where that looks for it
interpreter:
    cargo build --release
    python/interpreter/build "{{ target }}/python.wasm"
    mkdir -p "{{ parent_directory(python) }}"
    "{{ target }}/release/saltern" module compile-python "{{ target }}/python.wasm" "{{ python }}"

# Try the packages, `cargo install` and the README in fresh Debian roots. It needs root; see --help
release-check *options:
    tests/release/check "$@"

# Check formatting, licences and duplicate crates, and lint the Rust, the shell and the Python
lint:
    cargo fmt --all --check
    cd modules && cargo fmt --all --check
    cd fuzz && cargo fmt --check
    tools/lint-scripts
    {{ deny }}
    cd modules && {{ deny }}
    cargo clippy --workspace --all-targets -- -D warnings
    cd modules && cargo clippy --workspace --target wasm32-unknown-unknown -- -D warnings
    cd modules && cargo clippy --workspace --tests -- -D warnings
    cd fuzz && cp ../Cargo.lock . && cargo clippy --no-default-features -- -D warnings

# Format all the Rust
fmt:
    cargo fmt --all
    cd modules && cargo fmt --all
    cd fuzz && cargo fmt

# Measure the daemon against a real master: memory, 10,000 jobs, 200 minions. SALTERN_BIN names a release build
bench-fleet *options:
    python3 -B tests/bench/fleet.py "$@"
