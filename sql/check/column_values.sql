-- Compares the values in columns with the generators that their defaults use. After a cut-over, a
-- restore or an import, a column can be ahead of its generator.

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
            WHEN read_only_sql_transaction THEN
                IF may_scan THEN
                    RAISE insufficient_privilege USING MESSAGE = SQLERRM;
                END IF;
            WHEN undefined_table THEN
                IF may_scan AND EXISTS (SELECT FROM pg_class WHERE oid = part.oid) THEN
                    RAISE insufficient_privilege USING MESSAGE = SQLERRM;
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

-- Returns the highest ID that idgen_catch_up() advances a generator past. A value that is over a
-- day ahead is taken for another layout's, unless the clock rule allows it. We always leave half of
-- the layout's remaining time.
CREATE OR REPLACE FUNCTION @helpers@._idgen_advance_limit(layout text) RETURNS bigint
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN least(@extschema@.snowflake_min(greatest(@helpers@._idgen_latest_time(),
                                                    now() + interval '1 day'), layout),
                 (SELECT @extschema@.snowflake_min(now() + (ends_at - now()) / 2, layout)
                  FROM @extschema@.snowflake_layout(layout))) - 1;
END
$$;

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

    IF highest > @helpers@._idgen_advance_limit(generator.layout) THEN
        RETURN QUERY SELECT 'warning', column_default.object,
            format('it holds %s, far above its generator, so new IDs sort below old ones: '
                   'its layout seems to have changed', highest),
            'If the layout of those IDs has not ended, give it to the default, with '
            'snowflake_next_as(). Otherwise do not sort this column''s rows by it.';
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
            'Run SELECT * FROM idgen_catch_up().';
    END IF;
END
$$;
