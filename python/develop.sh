#!/usr/bin/env bash
# Builds the extension and the binary, and links the extension into the package. PYTHONPATH=python then imports it.
set -euo pipefail
cd "$(dirname "$0")/.."
profile=debug
[ "${1:-}" = --release ] && profile=release
cargo build -p graven-python -p graven "$@"
ln -sf "${CARGO_TARGET_DIR:-$PWD/target}/$profile/libgraven_python.so" python/graven/_native.abi3.so
