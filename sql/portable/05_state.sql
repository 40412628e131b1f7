-- What the portable edition stores. It is dumped as any schema is. 22_ticks.sql uses it.
DO $$
DECLARE
    sequence_name text;
BEGIN
    IF to_regclass('_idgen.tick_idgen') IS NOT NULL THEN
        RETURN;
    END IF;
    FOR sequence_name IN
        -- This list never changes: a layout that became a preset would leave its tick behind.
        SELECT 'tick_' || unnest(ARRAY['idgen', 'instagram', 'twitter', 'discord', 'pgedge',
                                       'sonyflake', 'sonyflake_v1', 'mastodon', 'js53'])
        UNION ALL
        SELECT part || place
        FROM generate_series(1, 8) AS place, unnest(ARRAY['tick_', 'epoch_', 'fields_']) AS part
        UNION ALL
        VALUES ('version'), ('other_layouts')
    LOOP
        EXECUTE format('CREATE SEQUENCE _idgen.%I AS bigint MINVALUE -9223372036854775808 START 0',
                       sequence_name);
    END LOOP;

    -- Only ever locked. Any role can take an advisory lock, and VACUUM or ANALYZE locks a table.
    CREATE VIEW _idgen.turn AS SELECT;

    -- A shard number must not follow a dump or a template into another database. A restore computes
    -- this view anew, and a copy of a template has another OID. pg_upgrade keeps both.
    CREATE MATERIALIZED VIEW _idgen.identity AS SELECT gen_random_uuid() AS identity;
    CREATE TABLE _idgen.shard (
        database oid,
        identity uuid,
        shard_id int NOT NULL,
        PRIMARY KEY (database, identity));
END
$$;
