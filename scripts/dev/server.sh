# shellcheck shell=bash
# Throwaway servers that listen only on a Unix socket of their own, and stop when the script ends.
# Source it after lib.sh, with BIN set to the folder of PostgreSQL's programs.

unset "${!PG@}"
SERVERS=$(mktemp -d /tmp/idgen.XXXXXX)
if [ "$(id -u)" = 0 ]; then chown nobody "$SERVERS"; fi

stop_servers() {
    local pid_file
    for pid_file in "$SERVERS"/*/postmaster.pid; do
        if [ -f "$pid_file" ]; then as_server_user "$BIN/pg_ctl" -s -D "$(dirname "$pid_file")" -m immediate stop; fi
    done
    rm -rf "$SERVERS"
}
trap stop_servers EXIT

# Its socket is in $SERVERS/NAME. If a setting has it listen on TCP, that needs a password.
# usage: start_server NAME [SETTING...]
start_server() {
    local data=$SERVERS/$1
    as_server_user "$BIN/initdb" -D "$data" -U postgres --auth-local trust --auth-host scram-sha-256 \
        -E UTF8 --no-locale --no-sync >/dev/null
    printf '%s\n' "listen_addresses = ''" "${@:2}" >>"$data/postgresql.conf"
    as_server_user "$BIN/pg_ctl" -s -w -D "$data" -l "$data/log" -o "-k $data" start
}

# usage: restart_server NAME
restart_server() { as_server_user "$BIN/pg_ctl" -s -w -D "$SERVERS/$1" -l "$SERVERS/$1/log" -m fast restart; }

# usage: sql SERVER DATABASE [PSQL ARGUMENT...]
sql() { "$BIN/psql" -X -h "$SERVERS/$1" -U postgres -d "$2" "${@:3}"; }
