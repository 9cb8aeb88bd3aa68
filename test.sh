#!/usr/bin/env bash
# Runs every linter, type checker and test, after installing what they need.
# Needs Rust, a C compiler, git, Python 3.11 or later, and npm. Tools go into target/tools.
set -euo pipefail
cd "$(dirname "$0")"
tools="${CARGO_TARGET_DIR:-$PWD/target}/tools"
export PATH="$tools/python/bin:$tools/node/node_modules/.bin:$tools/postgres/bin:$PATH:$tools/seaweedfs/bin"

has() { command -v "$1" >/dev/null; }

# The tests start servers of their own, so only the programs are needed.
install_postgres() {
  if has initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null; then
    return
  elif has apt-get && [ "$(id -u)" = 0 ]; then
    apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq postgresql
  elif has micromamba; then
    micromamba create -y -q -p "$tools/postgres" -c conda-forge postgresql
  elif has apt-get && has sudo; then
    sudo apt-get update -qq && sudo apt-get install -y -qq postgresql
  else
    echo "The PostgreSQL tests cannot run: install PostgreSQL, and put its initdb on PATH." >&2
    exit 1
  fi
}

install_seaweedfs() {
  if has weed; then
    return
  elif ! has micromamba || ! micromamba create -y -q -p "$tools/seaweedfs" -c conda-forge seaweedfs; then
    echo "The S3 tests cannot run: install micromamba, or install SeaweedFS and put its weed on PATH." >&2
    exit 1
  fi
}

install_postgres
install_seaweedfs
[ -x "$tools/python/bin/pip" ] || python3 -m venv "$tools/python"
"$tools/python/bin/pip" install -q -r tests/requirements.txt
npm install --silent --prefer-offline --prefix "$tools/node" \
  typescript@5.9 graphql@16.16.0 graphql-http@1.23.1 graphql-ws@6.5.0 ws@8.23.4

cargo fmt --all --check
ruff format --check
ruff check
mypy
tsc -p api/console
cargo clippy --workspace --all-targets --locked -- -D warnings
cargo test --workspace --locked --no-fail-fast
python/develop.sh --locked
PYTHONPATH="$PWD/python" pytest -q
