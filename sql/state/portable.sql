-- The portable edition's sequences and views. pg_dump dumps them like any others. Each is created
-- if it is missing, so that this file also upgrades and mends.

COMMENT ON SCHEMA _idgen IS 'The state of idgen @version@';

-- snowflakes/portable_generators.sql says how the sequences are used.
DO $$
DECLARE
    sequence_name text;
    first bigint;
    is_any_missing boolean := false;
BEGIN
    FOR sequence_name, first IN
        WITH presets (name, sequence_bits) AS (
            VALUES ('idgen', 10), ('routed', 5), ('instagram', 10), ('twitter', 12),
                   ('discord', 12), ('pgedge', 12), ('sonyflake', 8), ('sonyflake_v1', 8),
                   ('mastodon', 16), ('js53', 8))
        SELECT part || name, start FROM presets, LATERAL (
            VALUES ('counter_', 1), ('fine_', 1 << sequence_bits), ('tick_', 0)) AS p (part, start)
        UNION ALL
        SELECT part || class, start FROM generate_series(0, 20) AS class, LATERAL (
            VALUES ('counter_', 1 << class), ('fine_', 1024), ('coarse_', 1)) AS p (part, start)
    LOOP
        CONTINUE WHEN to_regclass('_idgen.' || sequence_name) IS NOT NULL;
        is_any_missing := true;
        EXECUTE format('CREATE SEQUENCE _idgen.%I AS bigint MINVALUE -9223372036854775808
                        START %s INCREMENT %s', sequence_name, first, greatest(first, 1));
    END LOOP;
    -- An earlier release has fewer.
    PERFORM set_config('idgen_script.has_lost_sequences', (is_any_missing AND (
        current_setting('idgen_script.earlier_release') = '@version@'
        OR current_setting('idgen_script.earlier_release') <> '' AND '_idgen.tick_idgen'::regclass
           <> ALL (current_setting('idgen_script.earlier_members')::oid[])))::text, true);
END
$$;

-- The query of _idgen.shard_number. A refresh keeps the row that the view has, unless
-- _idgen_store_shard() has asked for another. A restore finds no row to keep.
CREATE OR REPLACE FUNCTION _idgen.kept_shard_number() RETURNS TABLE (database bigint, shard_id int)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    wanted constant text := current_setting('idgen_portable.new_shard', true);
BEGIN
    IF wanted <> '' THEN
        RETURN QUERY SELECT oid::bigint, nullif(wanted, 'none')::int
        FROM pg_database WHERE datname = current_database();
    ELSE
        RETURN QUERY SELECT * FROM _idgen.shard_number;
    END IF;
END
$$;

DO $$
BEGIN
    -- This view exists only to be locked. An advisory lock would not do, since any role can take
    -- one, nor a table, since VACUUM and ANALYZE lock it.
    IF to_regclass('_idgen.turn') IS NULL THEN
        CREATE VIEW _idgen.turn AS SELECT;
    END IF;

    -- A materialized view's rows are in no dump and no publication, and pg_upgrade keeps them. The
    -- row has its database's OID, since a copy of a template has another.
    IF to_regclass('_idgen.shard_number') IS NULL THEN
        CREATE MATERIALIZED VIEW _idgen.shard_number AS SELECT * FROM _idgen.kept_shard_number()
        WITH NO DATA;
        REFRESH MATERIALIZED VIEW _idgen.shard_number;
    END IF;
    IF to_regclass('_idgen.shard_number_key') IS NULL THEN
        CREATE UNIQUE INDEX shard_number_key ON _idgen.shard_number (database);
    END IF;
END
$$;

-- This waits for a call of idgen_set_shard(), which has the same statement, and keeps new ones out.
COMMENT ON MATERIALIZED VIEW _idgen.shard_number IS 'This database''s shard number';
