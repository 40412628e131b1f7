-- idgen_migration_plan(): the statements that move keys onto snowflakes. It only reads.

-- The tables that were named, checked; or all that the caller owns.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_tables(tables regclass[]) RETURNS oid[]
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tbl regclass;
    class pg_class;
BEGIN
    FOR tbl IN SELECT unnest(tables) LOOP
        SELECT * INTO class FROM pg_class WHERE oid = tbl;
        IF tbl IS NULL THEN
            RAISE invalid_parameter_value USING MESSAGE = 'tables must not hold a null';
        ELSIF NOT FOUND OR class.relkind NOT IN ('r', 'p') THEN
            RAISE wrong_object_type USING MESSAGE = format('%s is not a table', tbl);
        ELSIF NOT pg_has_role(class.relowner, 'USAGE') THEN
            RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', tbl);
        ELSIF class.relpersistence = 't' THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('%s is a temporary table', tbl);
        ELSIF class.relispartition AND pg_partition_root(tbl) <> ALL (tables) THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('%s is a partition', tbl),
                HINT = format('Pass %s, which covers all its partitions.', pg_partition_root(tbl));
        END IF;
    END LOOP;
    RETURN ARRAY(
        SELECT oid FROM pg_class
        WHERE relkind IN ('r', 'p') AND NOT relispartition AND coalesce(
            oid = ANY (tables),
            pg_has_role(relowner, 'USAGE')
            AND @extschema@._idgen_plan_is_users(tableoid, oid, relnamespace))
        ORDER BY oid::regclass::text COLLATE "C");
END
$$;

-- Why a key cannot move, each with the way out.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_key_blockers(
    key pg_attribute, layout text, online boolean)
    RETURNS SETOF text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old record := @extschema@._idgen_plan_source(key);
    new_layout constant text := coalesce(old.layout, layout, 'idgen');
    next_id constant numeric := @extschema@.snowflake_min(clock_timestamp(), new_layout);
    highest numeric;
BEGIN
    IF old.source = 'other' AND layout IS NULL THEN
        RETURN NEXT 'Its default is a function that idgen does not know. If that makes '
                    'snowflakes, pass their layout, and the key goes on above them.';
        RETURN;
    END IF;
    RETURN QUERY
    SELECT format('Its identity''s sequence goes with the identity, and the %s %s uses it. Give '
                  'that a sequence of its own.', type, identity)
    FROM pg_depend, pg_identify_object(classid, objid, objsubid)
    WHERE old.source = 'identity' AND refclassid = 'pg_class'::regclass AND refobjid = old.sequence;
    IF @extschema@._idgen_is_distributed(key.attrelid) AND (old.source = 'identity'
       OR @extschema@._idgen_type_limit(key.atttypid, key.atttypmod) < next_id) THEN
        RETURN NEXT 'Citus can neither widen such a key nor drop an identity. '
                    || @extschema@._idgen_way_out_of_citus(key.attrelid::regclass);
        RETURN;
    END IF;
    -- Only where an index has the answer. The plan's statements check the others.
    IF old.source <> 'ours'
       AND (@extschema@._idgen_type_limit(key.atttypid, key.atttypmod) < next_id) IS NOT TRUE
       AND has_column_privilege(key.attrelid, key.attnum, 'SELECT')
       AND NOT row_security_active(key.attrelid) AND EXISTS (
        SELECT FROM pg_constraint
        WHERE conrelid = key.attrelid AND contype = 'p' AND conkey[1] = key.attnum)
    THEN
        EXECUTE format('SELECT max(%I) FROM %s', key.attname, key.attrelid::regclass) INTO highest;
        IF highest > @extschema@.snowflake_min(clock_timestamp() + interval '5 s', new_layout) THEN
            RETURN NEXT format('It has reached %s, which is above the next snowflake. Choose a '
                               'layout whose IDs are higher today.', highest);
        END IF;
    END IF;
    RETURN QUERY
    SELECT format('The next snowflake would be refused by %s. %s', obstacle, cure)
    FROM @extschema@._idgen_obstacles(
        ARRAY(SELECT h FROM @extschema@._idgen_holders(key.attrelid, key.attnum) h), next_id);
    RETURN QUERY
    SELECT DISTINCT * FROM @extschema@._idgen_plan_blockers(
        @extschema@._idgen_plan_narrow(ARRAY[key]), online) ORDER BY 1;
END
$$;

-- The plan's rows in order: first those for a person, and then the statements.
CREATE OR REPLACE FUNCTION @extschema@._idgen_plan_rows(
    tables regclass[], layout text, online boolean)
    RETURNS TABLE (statement text, note text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tbl oid;
    numbered record;
    has_key boolean;
    all_keys pg_attribute[] := '{}';
    -- Those of them that can move.
    keys pg_attribute[] := '{}';
    holders pg_attribute[];
    columns pg_attribute[];
    involved oid[];
BEGIN
    FOREACH tbl IN ARRAY @extschema@._idgen_plan_tables(tables) LOOP
        has_key := false;
        FOR numbered IN SELECT * FROM @extschema@._idgen_plan_numbered(tbl) LOOP
            IF NOT numbered.is_key THEN
                RETURN QUERY SELECT NULL, format(
                    '%s.%I numbers itself, but is not a key, and is left as it is.',
                    tbl::regclass, (numbered.col).attname);
                CONTINUE;
            END IF;
            has_key := true;
            all_keys := all_keys || numbered.col;
            RETURN QUERY SELECT NULL, format('%s.%I is left out of this plan. %s',
                                             tbl::regclass, (numbered.col).attname, reason)
            FROM @extschema@._idgen_plan_key_blockers(numbered.col, layout, online) AS reason;
            IF NOT FOUND THEN
                keys := keys || numbered.col;
            END IF;
        END LOOP;
        RETURN QUERY SELECT NULL, format(
            '%s has no serial or identity key of its own, so there is none to move.', tbl::regclass)
        WHERE NOT has_key AND tables IS NOT NULL;
    END LOOP;
    IF cardinality(all_keys) = 0 THEN
        RETURN;
    END IF;

    holders := ARRAY(
        SELECT h FROM unnest(all_keys) AS k, @extschema@._idgen_holders(k.attrelid, k.attnum) AS h);
    columns := @extschema@._idgen_plan_narrow(keys);
    RETURN QUERY SELECT NULL, @extschema@._idgen_plan_loose_references(
        all_keys, holders, tables IS NULL);
    RETURN QUERY SELECT NULL, @extschema@._idgen_plan_functions(all_keys, holders);
    RETURN QUERY SELECT NULL, @extschema@._idgen_plan_side_effects(columns);
    RETURN QUERY SELECT NULL, @extschema@._idgen_plan_online_advice(columns) WHERE online;
    RETURN QUERY SELECT NULL,
        'Clients must hold these keys in 64 bits, and get them from INSERT ... RETURNING. After '
        'the plan, nextval() on an old sequence gives small values, and currval() and lastval() '
        'stale ones. They are used by the SEQUENCE strategy of Hibernate and of Doctrine, an '
        'explicit Sequence in SQLAlchemy, HiLo in Entity Framework, lastInsertId() in PDO, and '
        'Rails with insert_returning: false.'
    WHERE EXISTS (SELECT FROM @extschema@._idgen_plan_to_adopt(keys));

    -- What an online plan left to do when it stopped after a swap.
    involved := ARRAY(SELECT DISTINCT attrelid FROM unnest(holders));
    RETURN QUERY
    SELECT v.* FROM (
        SELECT array_agg(con.oid) AS oids,
               array_agg(@extschema@._idgen_plan_mark_on(con.oid)) AS marks
        FROM pg_constraint con JOIN pg_class c ON c.oid = conrelid
        WHERE (conrelid = ANY (involved) OR confrelid = ANY (involved))
          AND pg_has_role(relowner, 'USAGE')
    ) AS marked, @extschema@._idgen_plan_validate(oids, marks) AS v;

    IF online THEN
        RETURN QUERY SELECT * FROM @extschema@._idgen_plan_online(keys, columns, layout);
    ELSE
        RETURN QUERY SELECT * FROM @extschema@._idgen_plan_offline(keys, columns, layout) AS o
        WHERE o.statement IS NOT NULL;
    END IF;
END
$$;

-- The settings make the definitions that it prints mean the same in any session.
CREATE OR REPLACE FUNCTION @extschema@.idgen_migration_plan(
    tables regclass[] DEFAULT NULL, layout text DEFAULT NULL, online boolean DEFAULT false)
    RETURNS TABLE (step int, statement text, note text)
    LANGUAGE plpgsql VOLATILE ROWS 100 SET search_path = pg_catalog, pg_temp SET jit = off
    SET DateStyle = 'ISO, YMD' SET IntervalStyle = postgres SET TimeZone = 'UTC'
    SET extra_float_digits = 3 SET bytea_output = hex SET standard_conforming_strings = on
    SET quote_all_identifiers = off AS $$
BEGIN
    IF online IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'online must not be null';
    END IF;
    -- Refuses a layout that is misspelt, has not begun, or has ended.
    PERFORM @extschema@.snowflake_make(clock_timestamp(), 0::bigint, 0::bigint, layout);
    RETURN QUERY
    SELECT (row_number() OVER (ORDER BY n))::int, r.statement || ';', r.note
    FROM @extschema@._idgen_plan_rows(tables, layout, online)
         WITH ORDINALITY AS r (statement, note, n);
END
$$;
COMMENT ON FUNCTION @extschema@.idgen_migration_plan(regclass[], text, boolean) IS
    'The statements that move tables'' keys onto snowflakes; it changes nothing';
