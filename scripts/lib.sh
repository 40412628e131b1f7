# shellcheck shell=bash
# What the scripts share. Source it.
set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# The private PostgreSQL installations of this checkout. They lie outside it because a server will
# not run as root, and the user that it runs as instead must be able to read them.
: "${IDGEN_HOME:=/var/tmp/idgen-$(id -u)-$(cksum <<<"$ROOT" | cut -d' ' -f1)}"
export IDGEN_HOME

say() { printf '==> %s\n' "$*" >&2; }

die() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Runs a command as a user that a server accepts.
as_server_user() {
    if [ "$(id -u)" = 0 ]; then (cd / && setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"); else "$@"; fi
}

apt_update() {
    [ -z "${APT_IS_FRESH:-}" ] || return 0
    command -v apt-get >/dev/null || die "this needs apt-get; elsewhere, see docs/install.md"
    say "Updating the package lists"
    as_root apt-get update >&2 || say "Some package lists could not be updated"
    export APT_IS_FRESH=1
}

is_installed() { [ "$(dpkg-query -W -f='${db:Status-Status}' "$1" 2>/dev/null)" = installed ]; }

is_in_apt() { grep -q 'Candidate: [0-9]' <<<"$(LC_ALL=C apt-cache policy "$1")"; }

# The version of PostgreSQL that apt has: the one that is installed if there are several, or else
# the newest. Fails if it has none that idgen runs on.
distribution_major() {
    local major found=
    apt_update
    for major in 15 16 17 18; do
        is_in_apt "postgresql-server-dev-$major" || continue
        found=$major
        if is_installed "postgresql-$major"; then break; fi
    done
    [ -n "$found" ] && echo "$found"
}

apt_install() {
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -o Dpkg::Use-Pty=0 --no-install-recommends "$@" >&2
}

# Installs those of the named Debian packages that are missing.
need_packages() {
    local package missing=()
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    say "Installing with apt-get: ${missing[*]}"
    apt_update
    apt_install "${missing[@]}"
}

# Unpacks Debian packages into a folder, and installs only the libraries that they need. Installing
# a server's package would start a service, or upgrade and restart the user's own.
unpack_packages() {
    local into=$1 downloads deb libraries
    shift
    say "Unpacking into $into: $*"
    apt_update
    downloads=$(mktemp -d)
    chmod 777 "$downloads"
    (cd "$downloads" && apt-get download "$@" >&2)
    mkdir -p "$into"
    for deb in "$downloads"/*.deb; do dpkg-deb -x "$deb" "$into"; done
    mapfile -t libraries < <(for deb in "$downloads"/*.deb; do dpkg-deb -f "$deb" Depends; done |
        tr , '\n' | awk '$1 ~ /^(lib|zlib|tzdata)/ && $1 !~ /^libllvm|^libjs-|-dev$|-perl$/ { sub(/:.*/, "", $1); print $1 }' | sort -u)
    rm -r "$downloads"
    need_packages "${libraries[@]}"
}

# For the demos and tests, which set everything up. A plain build only says what it lacks.
need_build_tools() {
    if command -v dpkg-query >/dev/null; then need_packages gcc libc6-dev libclang-dev libssl-dev libkrb5-dev; fi
}

make_home() {
    mkdir -p "$IDGEN_HOME"
    [ -O "$IDGEN_HOME" ] || die "$IDGEN_HOME belongs to another user; set IDGEN_HOME to a folder of your own"
    chmod 755 "$IDGEN_HOME"
}

major_of() { "$1" --version | sed -E 's/^PostgreSQL ([0-9]+).*/\1/'; }

version() { sed -n "s/^default_version = '\(.*\)'/\1/p" "$ROOT/idgen.control"; }

# The full path of a pg_config.
find_pg_config() { command -v "$1" || die "$1 was not found; set PG_CONFIG to your PostgreSQL's pg_config"; }

# Where scripts/build leaves the library for one PostgreSQL. Cargo itself keeps one for them all.
library_for() { echo "$ROOT/target/libraries/$(major_of "$1")-$("$1" --configure | cksum | cut -d' ' -f1)/idgen.so"; }

# Puts the source of release 0.1.0, from git's history, into a folder.
unpack_released() {
    local commit=10ab5cf
    git -C "$ROOT" cat-file -e "$commit" 2>/dev/null || die "this needs a clone that has commit $commit"
    mkdir -p "$1"
    git -C "$ROOT" archive "$commit" | tar -x -C "$1"
}

# For the tests that are scripts.
passed=0
# usage: claim TEXT COMMAND...
claim() {
    "${@:2}" || die "it is false that $1"
    echo "ok: $1"
    passed=$((passed + 1))
}

# usage: fails_with TEXT COMMAND...
fails_with() {
    local output
    if output=$("${@:2}" 2>&1) || ! grep -qF "$1" <<<"$output"; then
        echo "$output" >&2
        return 1
    fi
}
