# shellcheck shell=bash
# The photo application, and the claims that must hold on each engine. Source it with the script's
# argument, a pg_config. The script defines "app ENTRY PSQL_ARGUMENT...", which connects to one of
# ENTRIES, the ways into its engine.
# shellcheck source=scripts/dev/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/dev/lib.sh"
BIN=$("$1" --bindir)
# shellcheck source=scripts/dev/server.sh
source "$ROOT/scripts/dev/server.sh"
export HERE=$ROOT/examples/shards
STORES=(east west north)
ENTRIES=()

sign_up() {
    echo "SELECT snowflake_next_for($1) AS id \\gset"
    echo "INSERT INTO account (shard, id, name) VALUES ($1, :id, 'user $1') RETURNING id;"
}

upload() {
    echo "INSERT INTO photo (shard, id, owner_id, caption)" \
        "VALUES (shard_id_of($1), snowflake_next_for(shard_id_of($1)), $1, 'a photo') RETURNING id;"
}

look_up() { echo "SELECT id FROM photo WHERE shard = shard_id_of($1) AND id = $1;"; }

photos_of() {
    echo "SELECT photo.id FROM account JOIN photo ON photo.shard = account.shard AND photo.owner_id = account.id" \
        "WHERE account.shard = shard_id_of($1) AND account.id = $1;"
}

heading() { printf '\n== %s\n\n' "$1"; }

# usage: on SERVER STATEMENT...
on() { printf '%s;\n' "${@:2}" | sql "$1" postgres -qAt -v ON_ERROR_STOP=1; }

# Runs standard input through the first entry.
ask() { app "${ENTRIES[0]}" -qAt -v ON_ERROR_STOP=1; }

# usage: for_each_line COMMAND
for_each_line() {
    local line
    while read -r line; do "$1" "$line"; done
}

# usage: wait_until TEXT COMMAND...
wait_until() {
    for _ in $(seq 600); do
        if "${@:2}"; then return; fi
        sleep 0.1
    done
    die "waited a minute for $1"
}

# usage: is_true SERVER QUERY
is_true() { [ "$(on "$1" "$2")" = t ]; }

# usage: start_store NAME [SETTING...]
start_store() { start_server "$1" 'wal_level = logical' 'log_statement = all' "${@:2}"; }

# The servers whose logs show the application's tables while standard input runs.
servers_asked() {
    local server
    for server in "${STORES[@]}"; do : >"$SERVERS/$server/log"; done
    ask >/dev/null
    for server in "${STORES[@]}"; do
        if grep -qE 'account|photo' "$SERVERS/$server/log"; then echo "$server"; fi
    done
}

sign_up_everyone() {
    heading "One account for each of the 256 logical shards, with a photo"
    seq 0 255 | for_each_line sign_up | ask >"$SERVERS/accounts"
    for_each_line upload <"$SERVERS/accounts" | ask >"$SERVERS/acknowledged-first"
    upload "$(head -n 1 "$SERVERS/accounts")"
}

check_routing() {
    local place photo account servers=()
    for place in 1 60 100 140 180 200 256; do
        photo=$(sed -n "${place}p" "$SERVERS/acknowledged-first")
        account=$(sed -n "${place}p" "$SERVERS/accounts")
        servers+=("$(look_up "$photo" | servers_asked)")
        [ "$(wc -w <<<"${servers[-1]}")" = 1 ] || die "a look-up of $photo asked: ${servers[-1]}"
        [ "$(photos_of "$account" | servers_asked)" = "${servers[-1]}" ] || die "a join for $account left ${servers[-1]}"
        grep -qx "$photo" <<<"$(photos_of "$account" | ask)" || die "a join for $account lacks $photo"
    done
    look_up "$photo"
    photos_of "$account"
    claim "a look-up by ID asks one server, and a join of owner and photos stays on it: ${servers[*]}" \
        test "$(printf '%s\n' "${servers[@]}" | sort -u | wc -l)" -ge 2
}

# Uploads through each entry until stop_writers. An ID is recorded once its commit is acknowledged.
start_writers() {
    local entry
    touch "$SERVERS/writing"
    writers=()
    for entry in "${ENTRIES[@]}"; do
        while [ -e "$SERVERS/writing" ]; do
            shuf -n 40 "$SERVERS/accounts" | for_each_line upload | app "$entry" -qAt || true
        done >"$SERVERS/acknowledged-by-${#writers[@]}" 2>>"$SERVERS/refused" &
        writers+=($!)
    done
}

count_acknowledged() { cat "$SERVERS"/acknowledged-* | wc -l; }

has_acknowledged() { [ "$(count_acknowledged)" -ge "$1" ]; }

await_writes() { wait_until "more writes" has_acknowledged $(($(count_acknowledged) + 300)); }

stop_writers() {
    await_writes
    rm "$SERVERS/writing"
    wait "${writers[@]}"
}

check_rows() {
    sort "$SERVERS"/acknowledged-* >"$SERVERS/ids"
    echo "$(wc -l <"$SERVERS/ids") uploads were acknowledged, and $(grep -c ERROR "$SERVERS/refused") refused"
    claim "no ID was repeated" test -z "$(uniq -d "$SERVERS/ids")$(grep 'duplicate key' "$SERVERS/refused")"
    claim "a look-up finds each acknowledged photo" cmp "$SERVERS/ids" <(for_each_line look_up <"$SERVERS/ids" | ask)
    claim "no photo is stored twice" test -z "$(ask <<<'SELECT id FROM photo' | sort | uniq -d)"
    claim "several nodes have issued for one shard" is_true east \
        "SELECT count(DISTINCT (shard_id_of(id), node_of(id))) > count(DISTINCT shard_id_of(id))
         FROM unnest('{$(paste -sd, "$SERVERS/ids")}'::bigint[]) AS id"
}
