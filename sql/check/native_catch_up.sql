-- Compares counters with the values in the columns that use them, and defines idgen_catch_up().

-- The counter that a row of _idgen_defaults() uses; NULL if it is not in this database.
CREATE OR REPLACE FUNCTION @helpers@._idgen_counter_of(d record) RETURNS _idgen.counters
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT c FROM _idgen.counters c
            WHERE namespace = current_setting('idgen.namespace')
              AND name = @helpers@._idgen_text_in(@helpers@._idgen_argument(d.call, 0)));
END
$$;

-- The last value that a counter has issued, if it has yet to issue `value`; otherwise NULL.
CREATE OR REPLACE FUNCTION @helpers@._idgen_counter_below(c _idgen.counters, value bigint)
    RETURNS bigint
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    used constant bigint := @helpers@._idgen_counter_used(c.seq::regclass);
BEGIN
    IF value > used THEN
        RETURN used;
    END IF;
    RETURN @helpers@._idgen_next_in_hand(c.seq::regclass, value) - 1;
END
$$;

-- The highest value that it is safe to advance a counter past. We exclude the top thousandth of the
-- values that both counter and column can hold, where applications put sentinel rows for "none".
CREATE OR REPLACE FUNCTION @helpers@._idgen_counter_limit(c _idgen.counters, d record)
    RETURNS bigint
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    top constant numeric := least(c.max_value, @helpers@._idgen_type_limit(d.type, d.modifier));
BEGIN
    RETURN top - greatest(ceil((top - c.min_value) / 1000), 1);
END
$$;

-- For each column that takes a counter's values: the counter, and the value to advance it past.
CREATE OR REPLACE FUNCTION @helpers@._idgen_counter_targets()
    RETURNS TABLE (counter _idgen.counters, highest bigint)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    d record;
    name text;
BEGIN
    FOR d IN SELECT * FROM @helpers@._idgen_defaults() WHERE is_whole AND function = 'range_next'
    LOOP
        name := @helpers@._idgen_text_in(@helpers@._idgen_argument(d.call, 0));
        counter := @helpers@._idgen_counter_of(d);
        -- Ignore values above a data centre's block, which belong to other data centres.
        highest := @helpers@._idgen_highest(d, CASE
            WHEN counter.datacenter IS NULL THEN 9223372036854775807
            ELSE counter.max_value END, true);
        CONTINUE WHEN name IS NULL OR highest IS NULL;
        IF counter.seq IS NULL THEN
            RAISE WARNING 'column % holds %, and its counter "%" is not in this database',
                d.object, highest, name USING
                HINT = format('On its coordinator, run SELECT range_advance(%L, %s), '
                              'after range_create() if it is missing there too.', name, highest);
            CONTINUE;
        END IF;
        IF highest > greatest(@helpers@._idgen_counter_limit(counter, d),
                              @helpers@._idgen_counter_used(counter.seq::regclass)) THEN
            RAISE WARNING 'column % holds %, which would use up counter "%"',
                d.object, highest, name USING
                HINT = 'If the counter has come that far, pass the value to range_advance().';
            highest := @helpers@._idgen_highest(
                d, @helpers@._idgen_counter_limit(counter, d), true);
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
