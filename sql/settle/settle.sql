-- snowflake_settle(), which returns an ID below which a column will gain no more rows.
--
-- It first sets a fence: no later ID of the layout will be below it. A statement locks its table
-- before it takes an ID. So every transaction that has taken a lower one is by then among the
-- table's writers in pg_locks, and the procedure waits for those. Each edition has _idgen_fence().

-- Returns the column and its layout. Fails where the promise would not hold.
CREATE OR REPLACE FUNCTION @helpers@._idgen_column_to_settle(
    tbl regclass, INOUT col name, INOUT layout text)
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    candidate record;
    columns name[];
    layouts text[];
    problem text;
    relations constant oid[] := @helpers@._idgen_ways_into(tbl);
    obstacle constant text := (
        SELECT min(CASE WHEN relkind NOT IN ('r', 'p') THEN 'is not an ordinary table'
            WHEN oid IN (SELECT srrelid FROM pg_subscription_rel) THEN 'is subscribed'
            WHEN @helpers@._idgen_is_distributed(oid) THEN 'is distributed by Citus'
            END || ': ' || oid::regclass::text)
        FROM pg_class WHERE oid = ANY (relations));
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class WHERE oid = tbl) THEN
        RAISE undefined_table USING MESSAGE = format('relation %L does not exist', tbl::oid);
    ELSIF pg_is_in_recovery() THEN
        RAISE read_only_sql_transaction USING MESSAGE = 'cannot settle a table on a standby',
            HINT = 'Call it, and read the rows, on the primary.';
    ELSIF current_setting('transaction_isolation') NOT LIKE 'read %' THEN
        RAISE invalid_transaction_state USING MESSAGE = 'snowflake_settle needs READ COMMITTED',
            DETAIL = 'An earlier snapshot would not have the rows that the call waits for.';
    ELSIF obstacle IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot settle a relation that %s', obstacle),
            HINT = 'Call it for a table whose IDs are all made in this database.';
    END IF;
    FOR candidate IN
        SELECT attname, proname AS function, call,
               @helpers@._idgen_generator_sequence(proname, call) AS sequence
        FROM (SELECT DISTINCT attname, coalesce(adbin, typdefaultbin)::text AS stored
              FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
              LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
              WHERE attrelid = ANY (relations) AND attname = coalesce(col, attname)) AS d,
        @helpers@._idgen_uncast(@helpers@._idgen_tree(stored)) AS call
        JOIN pg_proc p ON p.oid = (call ->> 'funcid')::oid
        WHERE stored LIKE '%FUNCEXPR%' AND pronamespace = '@extschema@'::regnamespace
          AND starts_with(proname, 'snowflake_next')
    LOOP
        columns := array_remove(columns, candidate.attname) || candidate.attname;
        layouts := layouts || (@helpers@._idgen_generator_of(candidate)).layout;
    END LOOP;
    col := coalesce(col, CASE cardinality(columns) WHEN 1 THEN columns[1] END);
    layout := coalesce(layout, layouts[1]);
    IF col IS NULL THEN
        problem := 'it has no snowflake default, or several, so you must name the column';
    ELSIF NOT EXISTS (SELECT FROM pg_attribute, @helpers@._idgen_base_type(atttypid, atttypmod) t
                      WHERE attrelid = tbl AND attname = col AND t.type = 'int8'::regtype) THEN
        problem := format('it has no bigint column %I', col);
    ELSIF columns IS NULL AND pg_get_serial_sequence(tbl::text, col) IS NOT NULL THEN
        problem := format('column %I takes its values from a sequence', col);
    ELSIF layout IS NULL THEN
        problem := format('column %I has no default with a layout, so you must name that', col);
    ELSIF @extschema@.snowflake_min(now(), layout)
          <> ANY (SELECT @extschema@.snowflake_min(now(), unnest(layouts))) THEN
        problem := format('not all the defaults of column %I have the layout %s', col, layout);
    END IF;
    IF problem IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('cannot settle %s: %s', tbl, problem);
    END IF;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_column_to_settle(regclass, name, text) TO PUBLIC;

-- Returns the relations that a statement can name to put a row into a table.
CREATE OR REPLACE FUNCTION @helpers@._idgen_ways_into(tbl regclass) RETURNS oid[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(SELECT oid FROM @helpers@._idgen_family(tbl::oid)
                 UNION SELECT relid::oid FROM pg_partition_ancestors(tbl));
END
$$;

-- Returns the open and the prepared transactions that are writing to a table. One that is attaching
-- a partition counts too, since we cannot see that partition yet.
CREATE OR REPLACE FUNCTION @helpers@._idgen_writers_of(tbl regclass) RETURNS SETOF pg_locks
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relations constant oid[] := @helpers@._idgen_ways_into(tbl);
BEGIN
    RETURN QUERY SELECT * FROM pg_locks
    WHERE relation = ANY (relations) AND granted
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
      AND (mode = 'RowExclusiveLock' OR mode = 'ShareUpdateExclusiveLock'
           AND EXISTS (SELECT FROM pg_partitioned_table WHERE partrelid = relation));
END
$$;

-- Sets the fence above `newest` and above any open writer's IDs, and waits for the writers.
CREATE OR REPLACE FUNCTION @helpers@._idgen_settle(tbl regclass, layout text, newest bigint)
    RETURNS bigint
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    patience constant interval :=
        coalesce(nullif(current_setting('lock_timeout')::interval, '0'), '1 min');
    waited interval := '0';
    pause interval;
    fence timestamptz := @extschema@.timestamp_of(greatest(newest, 0), layout);
    writers text[];
    writer pg_locks;
BEGIN
    FOR writer IN SELECT * FROM @helpers@._idgen_writers_of(tbl) LOOP
        IF writer.pid = pg_backend_pid() THEN
            RAISE invalid_transaction_state USING
                MESSAGE = format('cannot settle %s in a transaction that has written to it', tbl);
        END IF;
        fence := greatest(fence, clock_timestamp());
    END LOOP;
    fence := @extschema@.timestamp_of(@extschema@.snowflake_min(fence, layout), layout)
           + (@extschema@.snowflake_layout(layout)).unit;
    -- A fence is never set ahead of the clock. So we wait for that, if a burst can explain the
    -- lead.
    IF fence < clock_timestamp() + interval '2 s' THEN
        PERFORM pg_sleep_until(fence);
    END IF;
    fence := to_timestamp((0.5 + @helpers@._idgen_fence(
        layout, (extract(epoch FROM fence) * 1000)::bigint)) / 1000);
    writers := ARRAY(SELECT virtualtransaction FROM @helpers@._idgen_writers_of(tbl));
    WHILE writers <> '{}' LOOP
        SELECT * INTO writer FROM pg_locks WHERE virtualtransaction = ANY (writers)
        ORDER BY granted LIMIT 1;
        EXIT WHEN NOT FOUND;
        IF NOT writer.granted AND pg_backend_pid() = ANY (pg_blocking_pids(writer.pid)) THEN
            RAISE deadlock_detected USING MESSAGE = format(
                'process %s has written to %s, and waits for this transaction', writer.pid, tbl);
        ELSIF waited >= patience THEN
            RAISE lock_not_available USING
                MESSAGE = format('timed out waiting for %s, which has written to %s', coalesce(
                    'process ' || writer.pid, 'a transaction in pg_prepared_xacts'), tbl),
                HINT = 'Roll back, and call again. No row has been missed.';
        END IF;
        pause := least(greatest(waited / 8, '1 ms'), '50 ms');
        PERFORM pg_sleep_for(pause);
        waited := waited + pause;
    END LOOP;
    RETURN @extschema@.snowflake_min(fence, layout);
END
$$;

-- It has no SET search_path, since the table's policies may need the caller's.
CREATE OR REPLACE PROCEDURE @extschema@.snowflake_settle(
    tbl regclass, col name DEFAULT NULL, layout text DEFAULT NULL, INOUT below bigint DEFAULT NULL)
    LANGUAGE plpgsql AS $$
BEGIN
    SELECT * INTO col, layout FROM @helpers@._idgen_column_to_settle(tbl, col, layout);
    -- This also makes sure that the caller may read the column.
    EXECUTE pg_catalog.format('SELECT pg_catalog.max(%I) FROM %s', col, tbl) INTO below;
    below := @helpers@._idgen_settle(tbl, layout, below);
END
$$;
