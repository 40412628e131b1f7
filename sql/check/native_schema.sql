-- The findings of idgen_check() that come from the catalog and our tables. The native edition's
-- other findings come from src/monitoring.

-- Returns the findings about a default that calls range_next(). `reached` maps the name of each
-- counter in use to the end of the latest range that this database has claimed.
CREATE OR REPLACE FUNCTION @helpers@._idgen_counter_column_findings(
    column_default record, reached jsonb)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    wanted constant text :=
        @helpers@._idgen_text_in(@helpers@._idgen_argument(column_default.call, 0));
    counter constant _idgen.counters := @helpers@._idgen_counter_of(column_default);
    used constant numeric := coalesce((reached ->> wanted)::numeric,
                                      @helpers@._idgen_counter_used(counter.seq::regclass));
    max_number constant numeric :=
        @helpers@._idgen_type_limit(column_default.type, column_default.modifier);
    highest bigint;
BEGIN
    IF used > 0.9 * max_number THEN
        RETURN QUERY SELECT CASE WHEN used >= max_number THEN 'error' ELSE 'warning' END,
            column_default.object,
            format('type %s is too narrow for counter "%s", which is at %s',
                   format_type(column_default.type, column_default.modifier), wanted, used),
            'Change the column to bigint.';
    END IF;

    IF NOT @helpers@._idgen_has_own_counters() THEN
        RETURN;
    ELSIF counter.seq IS NOT NULL AND column_default.is_whole THEN
        highest := @helpers@._idgen_highest(
            column_default, @helpers@._idgen_counter_limit(counter, column_default), false);
        IF @helpers@._idgen_counter_below(counter, highest) IS NOT NULL THEN
            RETURN QUERY SELECT 'error', column_default.object,
                format('it holds %s, which is above counter "%s"', highest, wanted),
                'Run SELECT * FROM idgen_catch_up().';
        END IF;
    -- Do not report a missing counter if some role has its own namespace or coordinator set.
    ELSIF counter.seq IS NULL AND wanted IS NOT NULL AND NOT EXISTS (
        SELECT FROM pg_db_role_setting, unnest(setconfig) AS item
        WHERE setrole <> 0 AND item ~ '^idgen[.](namespace|coordinator)='
          AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database())))
    THEN
        RETURN QUERY SELECT 'error', column_default.object,
            format('its default can only fail: counter "%s" does not exist in namespace "%s"',
                   wanted, current_setting('idgen.namespace')),
            format('If it is another database''s, set idgen.coordinator. Otherwise run '
                   'SELECT range_create(%L), and then SELECT * FROM idgen_catch_up().', wanted);
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION @helpers@._idgen_has_own_counters() RETURNS boolean
    LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'idgen_has_own_counters';

CREATE OR REPLACE FUNCTION @helpers@._idgen_state_findings()
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE sql VOLATILE SET search_path = pg_catalog, pg_temp SET jit = off
BEGIN ATOMIC
    WITH counters AS MATERIALIZED (
        -- The ledger of claimed ranges is read as of the snapshot, and the sequence later, so a
        -- concurrent claim cannot make the sequence seem to be behind.
        SELECT c.*, EXISTS (SELECT FROM pg_sequence WHERE seqrelid = seq) AS has_sequence,
               (SELECT last_id FROM _idgen.ledger l WHERE l.seq = c.seq
                ORDER BY first_id DESC LIMIT 1) AS recorded,
               greatest(@helpers@._idgen_counter_used(seq::regclass), floor) AS used
        FROM _idgen.counters c)
    SELECT 'error', name, format('the counter''s sequence is gone, in namespace "%s"', namespace),
           'Call range_drop(), and then range_create() with a min_value above every value in use.'
    FROM counters WHERE NOT has_sequence

    UNION ALL
    SELECT 'error', name,
           format('the counter''s sequence has gone back to %s, under its ledger', used),
           format('Run SELECT range_advance(%L, %s), or with any higher value that anyone has had.',
                  name, recorded)
    FROM counters WHERE used < recorded

    UNION ALL
    SELECT CASE WHEN used >= max_value THEN 'error' ELSE 'warning' END, name,
           format('the counter is near its end: %s values are left in namespace "%s"',
                  max_value::numeric - used, namespace),
           'Widen the columns that use it if need be, and raise max_value with range_alter().'
    FROM counters WHERE max_value::numeric - used <= 0.1 * (max_value::numeric - min_value)

    UNION ALL
    SELECT 'warning', format('sequence with OID %s', seq),
           'it is registered as a generator, but is gone',
           format('Run DELETE FROM _idgen.generators WHERE seq = %s.', seq)
    FROM (SELECT seq FROM _idgen.generators EXCEPT SELECT seqrelid FROM pg_sequence) AS orphans

    -- Report generators that have no row in _idgen.generators, as after a schema-only restore.
    -- Their layout and shard are known only from their sequence's MINVALUE and MAXVALUE.
    UNION ALL
    SELECT 'warning', name,
           format('it came with its sequence from another database, and issues for shard %s, '
                  'as that one does', shard_id),
           format('Unless that shard has moved here, register it with another. If it has, '
                  'run SELECT snowflake_register(%L, %L, %s).', name, layout, shard_id)
    FROM (SELECT seqrelid FROM pg_sequence WHERE seqmin < 0 AND seqmax > 9e18
          EXCEPT SELECT seq FROM _idgen.generators) AS unlisted,
         @helpers@._idgen_registration(seqrelid::regclass),
         @helpers@._idgen_name_of(seqrelid) AS name
    WHERE shard_id IS NOT NULL;
END;

-- Returns the findings about a default that concern counters, named generators or Citus.
CREATE OR REPLACE FUNCTION @helpers@._idgen_native_column_findings(
    column_default record, generator record, reached jsonb)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF column_default.function = 'range_next' THEN
        RETURN QUERY
        SELECT * FROM @helpers@._idgen_counter_column_findings(column_default, reached);
    END IF;
    IF @helpers@._idgen_is_distributed(column_default.relation) THEN
        RETURN QUERY SELECT * FROM @helpers@._idgen_distributed_default_findings(column_default);
    ELSIF column_default.function = 'snowflake_nextval' AND generator.layout IS NULL THEN
        -- The name is NULL if the sequence has been dropped since the defaults were read.
        RETURN QUERY SELECT 'error', column_default.object,
            format('its default uses sequence %s, which is not registered as a generator', name),
            format('Run SELECT snowflake_register(%L, LAYOUT), with the layout that its IDs have.',
                   name)
        FROM @helpers@._idgen_name_of(column_default.sequence) AS name WHERE name IS NOT NULL;
    END IF;
END
$$;
