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
    RETURNS TABLE (counter _idgen.counters, highest bigint)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    column_default record;
    name text;
BEGIN
    FOR column_default IN
        SELECT * FROM @helpers@._idgen_defaults() WHERE is_whole AND function = 'range_next'
    LOOP
        name := @helpers@._idgen_text_in(@helpers@._idgen_argument(column_default.call, 0));
        counter := @helpers@._idgen_counter_of(column_default);
        -- Ignore values above a data centre's block, which belong to other data centres.
        highest := @helpers@._idgen_highest(column_default, CASE
            WHEN counter.datacenter IS NULL THEN 9223372036854775807
            ELSE counter.max_value END, true);
        CONTINUE WHEN name IS NULL OR highest IS NULL;
        IF counter.seq IS NULL THEN
            RAISE WARNING 'column % holds %, and its counter "%" is not in this database',
                column_default.object, highest, name USING
                HINT = format('On its coordinator, run SELECT range_advance(%L, %s), '
                              'after range_create() if it is missing there too.', name, highest);
            CONTINUE;
        END IF;
        IF highest > greatest(@helpers@._idgen_counter_limit(counter, column_default),
                              @helpers@._idgen_counter_used(counter.seq::regclass)) THEN
            RAISE WARNING 'column % holds %, which would use up counter "%"',
                column_default.object, highest, name USING
                HINT = 'If the counter has come that far, pass the value to range_advance().';
            highest := @helpers@._idgen_highest(
                column_default, @helpers@._idgen_counter_limit(counter, column_default), true);
        END IF;
        RETURN NEXT;
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.idgen_catch_up(dry_run boolean DEFAULT false)
    RETURNS TABLE (object text, was bigint, advanced_to bigint)
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER ROWS 5
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    target record;
BEGIN
    IF NOT dry_run AND current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = 'cannot execute idgen_catch_up() in a read-only transaction';
    END IF;
    PERFORM @extschema@.idgen_version();  -- loads the library, which defines the settings
    RETURN QUERY SELECT * FROM @helpers@._idgen_catch_up_generators(dry_run);

    FOR target IN
        SELECT counter, least(max(highest), (counter).max_value) AS highest
        FROM @helpers@._idgen_counter_targets() WHERE highest IS NOT NULL
        GROUP BY counter ORDER BY (counter).name
    LOOP
        object := (target.counter).name;
        advanced_to := target.highest;
        was := @helpers@._idgen_counter_below(target.counter, advanced_to);
        CONTINUE WHEN was IS NULL;
        BEGIN
            IF NOT dry_run THEN
                PERFORM @extschema@.range_advance(object, advanced_to);
            END IF;
            RETURN NEXT;
        EXCEPTION WHEN object_not_in_prerequisite_state THEN
            -- A shard created from its coordinator's schema has a copy of the counter, but does not
            -- use it.
            RAISE WARNING 'counter "%" was not advanced: %', object, SQLERRM USING HINT = format(
                'On its coordinator, run SELECT range_advance(%L, %s).', object, advanced_to);
        END;
    END LOOP;

    IF NOT dry_run THEN
        PERFORM @helpers@._idgen_tidy_counter_sequences();
    END IF;
END
$$;
