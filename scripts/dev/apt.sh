# shellcheck shell=bash
# Installs or unpacks Debian packages. lib.sh sources it.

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
    for major in 15 16 17 18 19; do
        is_in_apt "postgresql-server-dev-$major" || continue
        found=$major
        if is_installed "postgresql-$major"; then break; fi
    done
    [ -n "$found" ] && echo "$found"
}

# Unlike dpkg, this waits while another program is installing something.
# usage: apt_change install|purge ARGUMENT...
apt_change() {
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -y -o Dpkg::Use-Pty=0 -o DPkg::Lock::Timeout=600 "$@" >&2
}

apt_install() { apt_change install --no-install-recommends "$@"; }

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
    mapfile -t libraries < <(libraries_needed_by "$downloads"/*.deb)
    rm -r "$downloads"
    need_packages "${libraries[@]}"
}

# The address of the Debian mirror that apt uses. Fails on another distribution.
debian_mirror() {
    apt_update
    # shellcheck disable=SC2016  # apt expands it
    apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p | grep .
}

# Makes a folder in which apt_in sees the packages of some Debian suites, and nothing as installed.
# The machine's own lists stay as they are.
# usage: apt_set_up FOLDER ARCHITECTURE SUITE...
apt_set_up() {
    local mirror suite
    mirror=$(debian_mirror) || die "this needs a Debian mirror among apt's sources"
    mkdir -p "$1/lists/partial"
    for suite in "${@:3}"; do
        echo "deb [arch=$2 signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
    done >"$1/sources.list"
    cat >"$1/apt.conf" <<CONF
Dir::Etc::SourceList "$1/sources.list"; Dir::Etc::SourceParts "/dev/null";
Dir::State::Lists "$1/lists"; Dir::State::status "/dev/null"; Dir::Cache "$1";
APT::Architecture "$2"; APT::Sandbox::User "$(id -un)"; Acquire::Languages "none";
CONF
    apt_in "$1" apt-get update >&2
}

# usage: apt_in FOLDER apt-get|apt-cache ARGUMENT...; a download goes into the folder.
apt_in() { (cd "$1" && "$2" -qq -c "$1/apt.conf" "${@:3}"); }

# The shared libraries that some .deb files need, as packages. LLVM is large, and only for JIT.
libraries_needed_by() {
    local deb
    for deb in "$@"; do dpkg-deb -f "$deb" Depends Pre-Depends | sed 's/^[A-Za-z-]*: //'; done | tr , '\n' |
        awk '$1 ~ /^(lib|zlib|tzdata)/ && $1 !~ /^libllvm|^libjs-|-dev$|-perl$/ { sub(/:.*/, "", $1); print $1 }' | sort -u
}

# Unpacks packages of another suite or processor into a folder, with every library that they need.
# usage: unpack_with_libraries APT_FOLDER FOLDER PACKAGE...
unpack_with_libraries() {
    local wanted=("${@:3}") package deb
    while [ ${#wanted[@]} -gt 0 ]; do
        apt_in "$1" apt-get download "${wanted[@]}" >&2
        wanted=()
        for package in $(libraries_needed_by "$1"/*.deb); do
            compgen -G "$1/${package}_*.deb" >/dev/null || wanted+=("$package")
        done
    done
    mkdir -p "$2"
    for deb in "$1"/*.deb; do dpkg-deb -x "$deb" "$2"; done
}

# For the demos and tests, which set everything up. A plain build only says what it lacks.
need_build_tools() {
    if command -v dpkg-query >/dev/null; then need_packages gcc libc6-dev libclang-dev libicu-dev libssl-dev libkrb5-dev; fi
}
