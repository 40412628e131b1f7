-- Compares counters with the values in the columns that use them, and defines idgen_catch_up().

-- Returns the counter that a default uses, or NULL if that counter is not in this database.
CREATE OR REPLACE FUNCTION @helpers@._idgen_counter_of(column_default record)
    RETURNS _idgen.counters
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        SELECT c FROM _idgen.counters c WHERE namespace = current_setting('idgen.namespace')
          AND name = @helpers@._idgen_text_in(@helpers@._idgen_argument(column_default.call, 0)));
END
$$;

-- Returns the last value that a counter has issued, or NULL if the counter is already past `value`.
CREATE OR REPLACE FUNCTION @helpers@._idgen_counter_below(counter _idgen.counters, value bigint)
    RETURNS bigint
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    used constant bigint := @helpers@._idgen_counter_used(counter.seq::regclass);
BEGIN
    IF value > used THEN
        RETURN used;
    END IF;
    RETURN @helpers@._idgen_next_in_hand(counter.seq::regclass, value) - 1;
END
$$;

-- Returns the highest value that it is safe to advance a counter past. We exclude the top 0.1% of
-- the values that both counter and column can hold, where applications put sentinel rows.
CREATE OR REPLACE FUNCTION @helpers@._idgen_counter_limit(
    counter _idgen.counters, column_default record) RETURNS bigint
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    top constant numeric := least(counter.max_value,
        @helpers@._idgen_type_limit(column_default.type, column_default.modifier));
BEGIN
    RETURN top - greatest(ceil((top - counter.min_value) / 1000), 1);
END
$$;

-- Returns the counter of each column whose default is range_next(), and the value to advance past.
CREATE OR REPLACE FUNCTION @helpers@._idgen_counter_targets()
    RETURNS TABLE (counter _idgen.counters, highest bigint, object text, problem text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    column_default record;
    name text;
BEGIN
    FOR column_default IN
        SELECT * FROM @helpers@._idgen_defaults() WHERE is_whole AND function = 'range_next'
    LOOP
        name := @helpers@._idgen_text_in(@helpers@._idgen_argument(column_default.call, 0));
        CONTINUE WHEN name IS NULL;
        counter := @helpers@._idgen_counter_of(column_default);
        object := column_default.object;
        problem := NULL;
        -- Ignore values above a data centre's block, which belong to other data centres.
        highest := @helpers@._idgen_highest(column_default, CASE
            WHEN counter.datacenter IS NULL THEN 9223372036854775807
            ELSE counter.max_value END, true);
        IF highest IS NULL THEN
            NULL;
        ELSIF counter.seq IS NULL OR NOT @helpers@._idgen_has_own_counters() THEN
            problem := format('its counter is not in this database. On the coordinator, run '
                              'SELECT range_advance(%L, %s)', name, highest);
            highest := NULL;
        ELSIF @helpers@._idgen_counter_below(counter, highest) IS NULL THEN
            NULL;
        -- Anyone can write such a default, and store a huge value under it.
        ELSIF NOT has_function_privilege(@helpers@._idgen_owner_of(column_default.relation),
                                         column_default.function_oid, 'EXECUTE') THEN
            problem := format('it holds %s, but its owner may not call range_next(). If you trust '
                              'that value, run SELECT range_advance(%L, %1$s)', highest, name);
            highest := NULL;
        ELSIF highest > @helpers@._idgen_counter_limit(counter, column_default) THEN
            problem := format('it holds %s, which would use up its counter. If the counter has '
                              'come that far, run SELECT range_advance(%L, %1$s)', highest, name);
            highest := @helpers@._idgen_highest(
                column_default, @helpers@._idgen_counter_limit(counter, column_default), true);
        END IF;
        RETURN NEXT;
    END LOOP;
END
$$;

-- Advances each counter past the values in its columns. catch_up.sql describes the result.
CREATE OR REPLACE FUNCTION @helpers@._idgen_catch_up_counters(dry_run boolean)
    RETURNS TABLE (object text, was bigint, advanced_to bigint, problem text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    target record;
    followed oid[] := '{}';
BEGIN
    FOR target IN
        SELECT counter, max(highest) AS highest,
               jsonb_object_agg(t.object, t.problem) FILTER (WHERE t.problem <> '') AS problems
        FROM @helpers@._idgen_counter_targets() t GROUP BY counter ORDER BY (counter).name
    LOOP
        RETURN QUERY
        SELECT key, NULL::bigint, NULL::bigint, value FROM jsonb_each_text(target.problems);
        followed := followed || (target.counter).seq;
        CONTINUE WHEN target.highest IS NULL;
        object := (target.counter).name;
        advanced_to := least(target.highest, (target.counter).max_value);
        was := @helpers@._idgen_counter_below(target.counter, advanced_to);
        CONTINUE WHEN was IS NULL;
        IF NOT dry_run THEN
            PERFORM @extschema@.range_advance(object, advanced_to);
        END IF;
        RETURN NEXT;
    END LOOP;

    -- A counter is also of unknown use if a routine, such as a trigger's, seems to name it.
    RETURN QUERY
    WITH routines AS MATERIALIZED (
        SELECT p.oid::regprocedure::text AS routine, source
        FROM pg_proc p, coalesce(pg_get_function_sqlbody(p.oid), prosrc) AS source
        WHERE p.oid >= 16384 AND pronamespace <> '@helpers@'::regnamespace
          AND lower(source) ~ 'range_(next|claim)')
    SELECT c.name COLLATE "default", NULL::bigint, NULL::bigint,
           coalesce('the routine ' || users || ' takes values from this counter',
                    'no default shows where this counter''s values are')
           || '. Pass the highest in use to range_advance()'
    FROM _idgen.counters c, LATERAL (
        SELECT min(routine) FROM routines
        WHERE strpos(source COLLATE "C", quote_literal(c.name)) > 0
    ) AS found_in (users)
    WHERE namespace = current_setting('idgen.namespace') AND @helpers@._idgen_has_own_counters()
      AND (users IS NOT NULL OR array_position(followed, seq) IS NULL);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.idgen_catch_up(dry_run boolean DEFAULT false)
    RETURNS TABLE (object text, was bigint, advanced_to bigint)
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER ROWS 5
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT dry_run AND current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = 'cannot execute idgen_catch_up() in a read-only transaction';
    END IF;
    PERFORM @extschema@.idgen_version();  -- loads the library, which defines the settings
    RETURN QUERY SELECT * FROM @helpers@._idgen_caught_up(dry_run, (
        SELECT jsonb_agg(step) FROM (
            SELECT * FROM @helpers@._idgen_catch_up_generators(dry_run)
            UNION ALL
            SELECT * FROM @helpers@._idgen_catch_up_counters(dry_run)) AS step));
    IF NOT dry_run THEN
        PERFORM @helpers@._idgen_tidy_counter_sequences();
    END IF;
END
$$;
