-- Helpers that make a step of a plan wait, take its locks, and fail if it is run too early.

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

-- Returns a DO statement that takes ACCESS EXCLUSIVE on the relations and their children, as far as
-- the user owns them. In an online plan it then runs `work`, after `first` has run once and
-- `checks` on each attempt. Those three are PL/pgSQL. With no `work`, the statement is offline: it
-- also locks the tables' own sequences, keeps its locks, and calls none of idgen's helpers.
--
-- The application may take these locks in any order, so a long wait for one while we hold another
-- could deadlock. If we do not have them all well within deadlock_timeout, we release them, and
-- start again with the one that we missed. Offline, the first lock may take all of lock_timeout. So
-- may each after 20 attempts, since tables that always have long readers can be had no other way.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_with_locks(
    relations oid[], first text, checks text, work text)
    RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN 'DO ' || @helpers@._idgen_plan_quote(format($t$
DECLARE
    is_online constant boolean := %L;
    usual constant text := current_setting('lock_timeout');
    lock_wait constant interval := %s;
    locks text[];
    take_lock text;
    deadline timestamptz;
BEGIN%s
-- The order is that of most queries. LOCK would reject a sequence, and go on from a view to its
-- tables, so those are locked by an OWNER TO that changes nothing.
locks := ARRAY(
    WITH RECURSIVE tree (oid, if_sequence) AS (
        SELECT to_regclass(unnest(%L::text[]))::oid, true UNION
        SELECT objid, NOT is_online FROM tree JOIN pg_depend ON refobjid = oid
        WHERE classid = 'pg_class'::regclass AND refclassid = classid)
    SELECT CASE WHEN relkind IN ('r', 'p') THEN 'LOCK TABLE ONLY ' || oid::regclass
                ELSE format('ALTER TABLE %%s OWNER TO %%s', oid::regclass, relowner::regrole) END
    FROM tree JOIN pg_class USING (oid), strpos('vmprfS', relkind::text) AS turn
    WHERE turn > 0 AND (relkind <> 'S' OR if_sequence) AND pg_has_role(relowner, 'USAGE')
      AND has_schema_privilege(relnamespace, 'USAGE')
    ORDER BY turn, CASE relkind WHEN 'v' THEN oid END DESC, oid);
FOR attempt IN 1 .. 100 LOOP BEGIN
    -- These locks block no read or write. Waiting for them makes autovacuum give way.
    FOREACH take_lock IN ARRAY locks LOOP
        CONTINUE WHEN NOT is_online OR take_lock NOT LIKE 'LOCK%%';
        SET LOCAL lock_timeout = '3s';
        EXECUTE take_lock || ' IN SHARE UPDATE EXCLUSIVE MODE';
    END LOOP;%s
    deadline := clock_timestamp() + lock_wait;
    FOREACH take_lock IN ARRAY locks LOOP
        IF is_online OR take_lock <> locks[1] AND attempt <= 20 THEN
            PERFORM set_config('lock_timeout', greatest(
                1, 1000 * extract(epoch FROM deadline - clock_timestamp()))::int::text, true);
        END IF;
        EXECUTE take_lock;
    END LOOP;
    PERFORM set_config('lock_timeout', CASE WHEN is_online THEN '50ms' ELSE usual END, true);%s
    RETURN;
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
    IF attempt = 100 OR NOT is_online AND (attempt = 23 OR take_lock = locks[1]) THEN
        RAISE USING ERRCODE = SQLSTATE, MESSAGE = 'the tables are still in use: ' || SQLERRM,
            DETAIL = 'The last lock asked for was ' || take_lock || '.',
            HINT = 'Pause the transactions that use these tables, and try again.';
    END IF;
    locks := take_lock || array_remove(locks, take_lock);
    RAISE NOTICE 'the tables are in use; trying again';
    PERFORM pg_sleep(0.2 + random() / 2);
END; END LOOP;
END
$t$, work IS NOT NULL, CASE WHEN work IS NULL
        THEN $w$least(nullif(usual, '0')::interval,
                      current_setting('deadlock_timeout')::interval / 2)$w$
        ELSE '@helpers@._idgen_plan_duration(''lock_wait''::text, ''200 ms''::interval)' END,
    first, ARRAY(SELECT DISTINCT coalesce(pg_partition_root(r), r::regclass)::text COLLATE "C"
                 FROM unnest(relations) AS r WHERE r > 0 ORDER BY 1), checks, work));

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
