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

# Prints the folder that has a release's source, which it takes from git's history.
# usage: released_source RELEASE
released_source() {
    local commit folder
    folder=$IDGEN_HOME/released/$(profile)/$1
    if [ ! -d "$folder" ]; then
        commit=$(awk -v release="$1" '$1 == release { print $2 }' "$ROOT/RELEASES")
        git -C "$ROOT" cat-file -e "$commit" 2>/dev/null || die "this needs a clone that has the commit of release $1"
        mkdir -p "$folder.draft"
        git -C "$ROOT" archive "$commit" | tar -x -C "$folder.draft"
        mv "$folder.draft" "$folder"
    fi
    echo "$folder"
}

# Runs make in a release's source. Unless IDGEN_PROFILE=release, its library is not optimised.
# usage: make_released RELEASE MAKE_ARGUMENT...
make_released() (
    source=$(released_source "$1")
    if [ "$(profile)" != release ]; then
        export CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_LTO=off CARGO_PROFILE_RELEASE_CODEGEN_UNITS=16
    fi
    unset IDGEN_PROFILE
    cd "$source" || exit
    # With one target folder and one header path, the releases share their builds of pgrx.
    shared=(env CARGO_TARGET_DIR="${source%/*}/target" C_INCLUDE_PATH="$ROOT/.cargo/include")
    # They all write one file there, so cargo could take another release's library for this one's.
    "${shared[@]}" cargo clean --quiet --locked --release --package idgen
    "${shared[@]}" make -s "${@:2}"
)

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
