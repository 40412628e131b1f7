# shellcheck shell=bash
# Moves the shards from 192 on, from west to north, by logical replication. docs/growing.md gives
# these steps. Source it after application.sh.

summary_of_moved_rows() {
    local table
    for table in account photo; do
        on "$1" "SELECT count(*), sum(hashtextextended(to_jsonb(t)::text, 0)) FROM $table AS t WHERE shard >= 192"
    done
}

# usage: move_shards COMMAND, where the command sends the moved shards' traffic to north.
move_shards() {
    local fenced_at late_writer
    heading "North takes the shards from 192 on, under writes"
    start_writers
    on west 'CREATE PUBLICATION move FOR TABLE account WHERE (shard >= 192), photo WHERE (shard >= 192)'
    on north "CREATE SUBSCRIPTION move CONNECTION 'host=$SERVERS/west dbname=postgres user=postgres' PUBLICATION move"
    wait_until "the copy" is_true north "SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel"
    await_writes

    # A transaction that has written before the fence, and commits while the fence waits for it.
    on west BEGIN "UPDATE photo SET caption = 'late' WHERE shard = 255" 'SELECT pg_sleep(1)' COMMIT >/dev/null &
    late_writer=$!
    wait_until "the late writer" is_true west "SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    wait_until "the fence" sql west postgres -q -v ON_ERROR_STOP=1 -v first=192 -f "$HERE/fence.sql"
    fenced_at=$(on west 'SELECT pg_current_wal_lsn()')
    wait_until "the last row" is_true west \
        "SELECT confirmed_flush_lsn >= '$fenced_at' FROM pg_replication_slots WHERE slot_name = 'move'"
    claim "north has the same rows as west" test "$(summary_of_moved_rows north)" = "$(summary_of_moved_rows west)"
    wait "$late_writer"
    claim "north has the write that was open at the fence" \
        is_true north "SELECT count(*) > 0 FROM photo WHERE caption = 'late'"

    on north 'DROP SUBSCRIPTION move'
    "$1"
    claim "west refuses a writer that comes later" \
        fails_with 'this shard has moved' on west 'DELETE FROM photo WHERE shard = 255'
    claim "and a TRUNCATE" fails_with 'this shard has moved' on west 'TRUNCATE photo'
    claim "the fence can be put up again" sql west postgres -q -v ON_ERROR_STOP=1 -v first=192 -f "$HERE/fence.sql"
    on west 'DROP PUBLICATION move' 'SET session_replication_role = replica' \
        'DELETE FROM photo WHERE shard >= 192' 'DELETE FROM account WHERE shard >= 192'
    stop_writers
}
