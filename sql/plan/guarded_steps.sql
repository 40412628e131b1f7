-- Helpers that make a step of an online plan wait, take its locks, and fail if it is run too early.

-- Formats statements as lines of a PL/pgSQL block. Those that PL/pgSQL might misparse go through
-- EXECUTE. So does CREATE MATERIALIZED VIEW, because PL/pgSQL would substitute the block's
-- variables into its query.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_lines(statements text[]) RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT string_agg(E'\n    ' || CASE
                   WHEN statement ~* ';|into|^CREATE MATERIALIZED' AND statement !~ '^PERFORM '
                   THEN 'EXECUTE ' || @helpers@._idgen_plan_quote(statement) ELSE statement END
               || ';', '' ORDER BY n)
        FROM unnest(statements) WITH ORDINALITY AS s (statement, n));

-- Returns the setting idgen_plan.NAME as an interval, or `usual` if it is not set. A bare number is
-- milliseconds. A plan's statements call this as they run.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_duration(name text, usual interval)
    RETURNS interval
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    setting constant text := nullif(btrim(current_setting('idgen_plan.' || name, true)), '');
    duration interval;
BEGIN
    duration := coalesce(regexp_replace(setting, '^[0-9.]+$', E'\\& ms')::interval, usual);
    IF duration < '0' THEN
        RAISE data_exception;
    END IF;
    RETURN duration;
EXCEPTION WHEN data_exception THEN
    RAISE invalid_parameter_value USING
        MESSAGE = format('idgen_plan.%s must be a duration such as 200ms, not "%s"', name, setting);
END
$$;

-- Returns a PL/pgSQL block that waits until no old snapshot is in use, and fails after 10 minutes.
-- `horizon` is an expression for a transaction ID. A snapshot is old if it cannot see that
-- transaction, on this server or on a standby that sends feedback. If `horizon` gives NULL, every
-- snapshot that is now in use in this database is old. The block calls none of idgen's helpers, so
-- that a saved offline plan runs in any release and edition.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_await_snapshots(horizon text) RETURNS text
    LANGUAGE sql STABLE
RETURN format($t$
DECLARE
    horizon constant xid := %s;
    open constant text[] := ARRAY(SELECT virtualxid FROM pg_locks WHERE granted);
    holders text;
BEGIN
    FOR tenth IN 0 .. 6000 LOOP
        PERFORM pg_stat_clear_snapshot();
        SELECT string_agg(holder, ', ') INTO holders FROM (
            SELECT 'process ' || pid FROM pg_stat_activity a
            WHERE coalesce(age(backend_xmin) > age(horizon),
                           backend_xmin IS NOT NULL AND datid IS NOT NULL)
              AND pid <> pg_backend_pid() AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
              AND (datid IS NULL OR datname = current_database() AND EXISTS (
                  SELECT FROM pg_locks l WHERE l.pid = a.pid AND granted AND virtualxid = ANY (open)
                    AND pg_backend_pid() <> ALL (pg_blocking_pids(l.pid))))
            UNION ALL
            SELECT 'slot ' || slot_name FROM pg_replication_slots
            WHERE age(xmin) > age(horizon)) AS old (holder);
        EXIT WHEN holders IS NULL;
        IF tenth = 6000 THEN
            RAISE object_in_use USING MESSAGE = 'old snapshots are still in use: ' || holders,
                HINT = 'End those transactions, and send this again.';
        ELSIF mod(tenth, 50) = 10 THEN
            RAISE NOTICE USING MESSAGE = 'waiting for old snapshots: ' || holders;
        END IF;
        PERFORM pg_sleep(0.1);
    END LOOP;
END$t$, horizon);

-- Returns a DO statement that runs `work` atomically, under ACCESS EXCLUSIVE locks. If it cannot
-- get the locks soon, well within deadlock_timeout, it releases them and retries, so that a
-- deadlock does not abort the application's transaction. `first`, `checks` and `work` are PL/pgSQL.
-- `first` runs once, and `checks` on each attempt, both before writes are blocked.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_with_locks(
    tables oid[], views oid[], first text, checks text, work text)
    RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    table_names constant text[] := ARRAY(
        SELECT oid::regclass::text COLLATE "C" FROM pg_class
        WHERE oid IN (SELECT coalesce(pg_partition_root(t), t) FROM unnest(tables) AS t)
          AND relkind IN ('r', 'p') AND pg_has_role(relowner, 'USAGE')
        ORDER BY 1);
BEGIN
    RETURN 'DO ' || @helpers@._idgen_plan_quote(format($t$
DECLARE
    tables constant text[] := %L;
    view_locks constant text[] := %L;
    take_lock text;
    lock_wait constant interval := %s._idgen_plan_duration('lock_wait'::text, '200 ms'::interval);
    deadline timestamptz;
BEGIN%s
FOR attempt IN 1 .. 100 LOOP BEGIN
    -- This lock blocks no read or write. Waiting for it makes autovacuum give way.
    SET LOCAL lock_timeout = '3s';
    LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE;%s
    deadline := clock_timestamp() + lock_wait;
    FOREACH take_lock IN ARRAY view_locks || ARRAY(
        SELECT 'LOCK TABLE ' || t FROM unnest(tables) AS t ORDER BY random())
    LOOP
        PERFORM set_config('lock_timeout', greatest(
            1, 1000 * extract(epoch FROM deadline - clock_timestamp()))::int::text, true);
        EXECUTE take_lock;
    END LOOP;
    SET LOCAL lock_timeout = '50ms';%s
    RETURN;
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
    IF attempt = 100 THEN
        RAISE;
    END IF;
    RAISE NOTICE 'the tables are in use; trying again';
    PERFORM pg_sleep(0.2 + random() / 2);
END; END LOOP;
END
$t$, table_names, @helpers@._idgen_plan_view_locks(views), '@helpers@', first,
        array_to_string(table_names, ', '), checks, work));
END
$$;

-- Returns PL/pgSQL that raises an error unless a condition holds. By default psql continues after
-- an error, so a step cannot assume that the earlier steps succeeded.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_require(condition text, complaint text)
    RETURNS text
    LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp
RETURN format($t$
    IF (%s) IS NOT TRUE THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = %L,
            HINT = 'Make a new plan, which goes on from here.';
    END IF;$t$, condition, complaint);
