# shellcheck shell=bash
# What the scripts for demos, tests and benchmarks share. Source it.
# shellcheck source=scripts/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
# shellcheck source=scripts/dev/apt.sh
source "$ROOT/scripts/dev/apt.sh"

# The private PostgreSQL installations of this checkout. They lie outside it because a server will
# not run as root, and the user that it runs as instead must be able to read them.
: "${IDGEN_HOME:=/var/tmp/idgen-$(id -u)-$(cksum <<<"$ROOT" | cut -d' ' -f1)}"
export IDGEN_HOME

# Runs a command as a user that a server accepts.
as_server_user() {
    if [ "$(id -u)" = 0 ]; then (cd / && setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"); else "$@"; fi
}

make_home() {
    mkdir -p "$IDGEN_HOME"
    [ -O "$IDGEN_HOME" ] || die "$IDGEN_HOME belongs to another user; set IDGEN_HOME to a folder of your own"
    chmod 755 "$IDGEN_HOME"
}

# usage: commit_of RELEASE
commit_of() { awk -v release="$1" '$1 == release { print $2; found = 1 } END { exit !found }' "$ROOT/RELEASES"; }

# Puts the source of a release, from git's history, into a folder.
# usage: unpack_released RELEASE FOLDER
unpack_released() {
    local commit
    commit=$(commit_of "$1") || die "RELEASES does not list $1"
    git -C "$ROOT" cat-file -e "$commit" 2>/dev/null || die "this needs a clone that has commit $commit"
    mkdir -p "$2"
    git -C "$ROOT" archive "$commit" | tar -x -C "$2"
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
