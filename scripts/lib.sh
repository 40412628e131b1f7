# shellcheck shell=bash
# What the scripts share. Source it. Those in this folder install nothing but idgen; those in dev/
# set up whatever they need, with apt-get.
set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
say() { printf '==> %s\n' "$*" >&2; }

die() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

major_of() { "$1" --version | sed -E 's/^PostgreSQL ([0-9]+).*/\1/'; }

version() { sed -n 's/^version = "\(.*\)"$/\1/p' "$ROOT/Cargo.toml"; }

# The versions that are out, oldest first.
releases() { awk '/^[0-9]/ { print $1 }' "$ROOT/RELEASES"; }

# The full path of a pg_config.
find_pg_config() { command -v "$1" || die "$1 was not found; set PG_CONFIG to your PostgreSQL's pg_config"; }

# The profile of Cargo.toml that the library is built with.
profile() { echo "${IDGEN_PROFILE:-release}"; }

# Where scripts/build leaves the library for one PostgreSQL. Cargo itself keeps one for them all.
library_for() {
    echo "$ROOT/target/libraries/$(profile)/$(major_of "$1")-$("$1" --configure | cksum | cut -d' ' -f1)${CARGO_BUILD_TARGET:+-$CARGO_BUILD_TARGET}/idgen.so"
}
