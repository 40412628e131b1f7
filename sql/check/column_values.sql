-- Compares the values in columns with the generators that their defaults use, and advances the
-- generators. After a cut-over, a restore or an import, a column can be ahead of its generator.

-- Returns true if a table has an index from which a column's highest value can be read.
CREATE OR REPLACE FUNCTION @helpers@._idgen_has_ordered_index(relation oid, column_name name)
    RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM pg_index
        JOIN pg_attribute ON (attrelid, attnum) = (indrelid, indkey[0])
        JOIN pg_opclass c ON c.oid = indclass[0] JOIN pg_am m ON m.oid = opcmethod
        WHERE indrelid = relation AND attname = column_name AND indisvalid
          AND indpred IS NULL AND opcdefault AND amname = 'btree'
          AND indoption[0] IN (0, 3));  -- ASC NULLS LAST, or DESC NULLS FIRST
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_has_ordered_index(oid, name)
    TO PUBLIC;  -- portable only

-- Returns a column's highest value up to `at_most`, in a table and all its partitions. Unless
-- `may_scan` is true, it reads only small tables and those with an index on the column, and skips
-- any table that it cannot read without waiting.
CREATE OR REPLACE FUNCTION @helpers@._idgen_highest(
    column_default record, at_most bigint, may_scan boolean) RETURNS bigint
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = off
    SET constraint_exclusion = off SET max_parallel_workers_per_gather = 0 AS $$
DECLARE
    small_bytes constant bigint := 1024 * 1024;
    part pg_class;
    part_name text;
    highest bigint;
BEGIN
    IF NOT @helpers@._idgen_is_number(column_default.type) THEN
        RETURN NULL;
    END IF;
    FOR part IN SELECT * FROM @helpers@._idgen_family(column_default.relation) LOOP
        CONTINUE WHEN part.relkind <> 'r' OR part.relpersistence = 't'
                   OR NOT may_scan AND @helpers@._idgen_is_distributed(part.oid);
        part_name := @helpers@._idgen_name_of(part.oid);
        -- The block always rolls back, so that we do not hold locks on thousands of tables.
        BEGIN
            IF NOT may_scan THEN
                EXECUTE format('LOCK TABLE ONLY %s IN ACCESS SHARE MODE NOWAIT', part_name);
                PERFORM set_config('lock_timeout', '100ms', true);
            END IF;
            IF may_scan OR pg_relation_size(part.oid) <= small_bytes
               OR @helpers@._idgen_has_ordered_index(part.oid, column_default.column_name)
            THEN
                highest := greatest(highest, @helpers@._idgen_read_as_owner(
                    part.oid::regclass,
                    format('SELECT %1$I::bigint AS value FROM ONLY %2$s AS t
                            WHERE t.%1$I <= %3$s ORDER BY t.%1$I DESC LIMIT 1',
                           column_default.column_name, @helpers@._idgen_name_to_read(part.oid),
                           at_most)));
            END IF;
            RAISE SQLSTATE 'IDGEN';
        EXCEPTION
            WHEN SQLSTATE 'IDGEN' THEN
                NULL;
            WHEN insufficient_privilege OR undefined_table THEN
                IF may_scan THEN
                    RAISE WARNING 'could not read table %: %', part_name, SQLERRM;
                END IF;
            WHEN OTHERS THEN
                IF may_scan THEN
                    RAISE;
                END IF;
        END;
    END LOOP;
    RETURN highest;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_highest(record, bigint, boolean)
    TO PUBLIC;  -- portable only

-- Returns the ceiling of a default's generator, or NULL if reading it would mean a long wait.
CREATE OR REPLACE FUNCTION @helpers@._idgen_ceiling_for(column_default record, layout text)
    RETURNS bigint
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '100ms' AS $$
DECLARE
    ceiling bigint;
BEGIN
    IF column_default.function = 'snowflake_nextval' THEN
        -- Avoid pg_sequence_last_value(), whose lock would outlast the rollback below.
        ceiling := @helpers@._idgen_read_as_owner(column_default.sequence::regclass,
            'SELECT CASE WHEN is_called THEN last_value ELSE 0 END AS value FROM '
            || @helpers@._idgen_name_to_read(column_default.sequence::oid));
    ELSE
        ceiling := @helpers@._idgen_ceiling_of(layout);
    END IF;
    RAISE SQLSTATE 'IDGEN';  -- rolls back, to release the sequence's lock
EXCEPTION WHEN OTHERS THEN
    RETURN ceiling;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_ceiling_for(record, text) TO PUBLIC;  -- portable only

-- Returns the highest ID that it is safe to advance a generator past: one that is not too far ahead
-- of the clock for it to issue, and that leaves at least half of the layout's remaining time.
CREATE OR REPLACE FUNCTION @helpers@._idgen_advance_limit(layout text) RETURNS bigint
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN least(@extschema@.snowflake_min(@helpers@._idgen_latest_time(), layout),
                 (SELECT @extschema@.snowflake_min(now() + (ends_at - now()) / 2, layout)
                  FROM @extschema@.snowflake_layout(layout))) - 1;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_advance_limit(text) TO PUBLIC;  -- portable only

-- Reports a column whose `highest` value is above its generator. Its whole default is a valid call.
CREATE OR REPLACE FUNCTION @helpers@._idgen_column_value_findings(
    column_default record, generator record, highest bigint)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = error AS $$
DECLARE
    is_own_shard boolean;
BEGIN
    -- A generator never issues below the clock, and never lowers its ceiling. So we report only a
    -- value that is above both.
    IF (highest >= @extschema@.snowflake_min(clock_timestamp(), generator.layout)
        AND highest > @helpers@._idgen_ceiling_for(column_default, generator.layout)) IS NOT TRUE
    THEN
        RETURN;
    END IF;

    IF highest > greatest(
        @helpers@._idgen_advance_limit(generator.layout),
        @extschema@.snowflake_min(clock_timestamp() + interval '1 day', generator.layout) - 1)
    THEN
        RETURN QUERY SELECT 'warning', column_default.object,
            format('it holds %s, far above its generator, so new IDs sort below old ones: '
                   'its layout seems to have changed', highest),
            'Give the default the layout that those IDs have, with snowflake_next_as().';
        RETURN;
    END IF;
    -- This database cannot repeat another shard's IDs, or another node's, and it is normal for
    -- those to be a little ahead of our clock.
    IF @helpers@._idgen_node_bits(generator.layout) > 0 THEN
        is_own_shard := @extschema@.node_of(highest, generator.layout)
            = @helpers@._idgen_database_shard();
    ELSE
        is_own_shard := @extschema@.shard_id_of(highest, generator.layout)
            = coalesce(generator.shard_id, @helpers@._idgen_database_shard(), 0);
    END IF;
    IF is_own_shard OR @extschema@.timestamp_of(highest, generator.layout)
                       > clock_timestamp() + interval '5 s' THEN
        RETURN QUERY SELECT CASE WHEN is_own_shard THEN 'error' ELSE 'warning' END,
            column_default.object, format('it holds %s, which is above its generator', highest),
            CASE WHEN highest > @helpers@._idgen_advance_limit(generator.layout)
                 THEN 'If the clock is behind, set it. Otherwise raise idgen.max_clock_lead, '
                      'and run SELECT * FROM idgen_catch_up().'
                 ELSE 'Run SELECT * FROM idgen_catch_up().' END;
    END IF;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_column_value_findings(record, record, bigint)
    TO PUBLIC;  -- portable only

-- Returns the generator of each column with a snowflake default, and the value to advance it past.
CREATE OR REPLACE FUNCTION @helpers@._idgen_generator_targets()
    RETURNS TABLE (layout text, sequence regclass, ceiling bigint, highest bigint)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    column_default record;
    generator record;
    advance_limit bigint;
BEGIN
    FOR column_default IN SELECT * FROM @helpers@._idgen_defaults() WHERE is_whole LOOP
        generator := @helpers@._idgen_generator_of(column_default);
        CONTINUE WHEN generator.layout IS NULL
                   OR @helpers@._idgen_argument_problem(column_default, generator) IS NOT NULL;
        layout := (@extschema@.snowflake_layout(generator.layout)).spec;
        sequence := CASE WHEN column_default.function = 'snowflake_nextval'
                         THEN column_default.sequence END;
        highest := @helpers@._idgen_highest(column_default, 9223372036854775807, true);
        ceiling := coalesce(@helpers@._idgen_ceiling_for(column_default, layout), 0);
        advance_limit := greatest(@helpers@._idgen_advance_limit(layout), ceiling);
        IF highest > advance_limit THEN
            RAISE WARNING 'column % holds %, which is too far ahead to advance to',
                column_default.object, highest USING
                DETAIL = 'Its generator would refuse until the clock had caught up.',
                HINT = 'If the ID is in the default''s layout, set the clock or raise '
                       'idgen.max_clock_lead, and call this again.';
            highest := @helpers@._idgen_highest(column_default, advance_limit, true);
        END IF;
        IF highest >= 0 THEN
            RETURN NEXT;
        END IF;
    END LOOP;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_generator_targets() TO PUBLIC;  -- portable only

-- Advances each generator past the values in its columns. idgen_catch_up() calls this.
CREATE OR REPLACE FUNCTION @helpers@._idgen_catch_up_generators(dry_run boolean)
    RETURNS TABLE (object text, was bigint, advanced_to bigint)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    layout text;
    sequence regclass;
BEGIN
    PERFORM @helpers@._idgen_warn_of_untracked();
    FOR layout, sequence, was, advanced_to IN
        SELECT t.layout, t.sequence, min(ceiling), max(highest)
        FROM @helpers@._idgen_generator_targets() t GROUP BY 1, 2 ORDER BY 2 NULLS FIRST, 1
    LOOP
        -- Advance even to a value below the ceiling, since the last ID issued may be lower still.
        IF NOT dry_run AND sequence IS NULL THEN
            PERFORM @helpers@._idgen_advance_layout(layout, advanced_to);
        ELSIF NOT dry_run THEN
            PERFORM @extschema@.snowflake_advance(advanced_to, sequence);
        END IF;
        IF advanced_to > was THEN
            object := coalesce(sequence::text, @helpers@._idgen_layout_label(layout));
            RETURN NEXT;
        END IF;
    END LOOP;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_catch_up_generators(boolean)
    TO PUBLIC;  -- portable only
