-- Finishes the restore of a dump that idgen 0.1.0 made, which before-0.1.0-dump.sql began. Run this
-- as a superuser, before any application uses the database.
BEGIN;
SET LOCAL search_path = pg_catalog, pg_temp;

DO $$
DECLARE
    home constant regnamespace := (SELECT extnamespace FROM pg_extension WHERE extname = 'idgen');
    counter record;
    used bigint;
BEGIN
    -- Turn the old tables into the rows that a later release would have dumped.
    EXECUTE format($t$
        INSERT INTO _idgen.dump
        SELECT 'ceiling', jsonb_build_object('layout', 'idgen', 'id', last_value)
        FROM %1$s._idgen_ceiling WHERE is_called
        UNION ALL SELECT 'generator', to_jsonb(dumped) FROM %1$s._idgen_generators AS dumped
        UNION ALL SELECT 'counter', to_jsonb(dumped) FROM %1$s._idgen_counters AS dumped
        UNION ALL SELECT 'claim', to_jsonb(dumped) FROM %1$s._idgen_ledger AS dumped
        UNION ALL SELECT 'lease', to_jsonb(dumped) FROM %1$s._idgen_leases AS dumped;
        DROP TABLE %1$s._idgen_generators, %1$s._idgen_counters, %1$s._idgen_ledger,
                   %1$s._idgen_leases;
        DROP SEQUENCE %1$s._idgen_ceiling$t$, home);

    -- Replace each counter's old sequence. In a dump of the schema alone that 0.2.0 or 0.3.0 made,
    -- the sequence's comment is all that describes the counter.
    FOR counter IN
        SELECT oid::regclass AS sequence, definition, _idgen_internal._idgen_counter_sequence_name(
            definition ->> 'namespace', definition ->> 'name', (definition ->> 'min_value')::bigint
        ) AS new_name
        FROM pg_class, coalesce(
            (SELECT item FROM _idgen.dump
             WHERE kind = 'counter' AND item ->> 'seq' = oid::regclass::text LIMIT 1),
            substring(obj_description(oid, 'pg_class'), '^idgen counter (.*)')::jsonb) AS definition
        WHERE relnamespace = home AND relkind = 'S' AND starts_with(relname, '_idgen_counter_')
          AND definition IS NOT NULL
    LOOP
        EXECUTE format('SELECT last_value - (NOT is_called)::int FROM %s', counter.sequence)
        INTO used;
        used := greatest(used, (counter.definition ->> 'used')::bigint);
        PERFORM _idgen_internal._idgen_restore('counter'::text,
            counter.definition || jsonb_build_object('seq', counter.new_name, 'used', used));
        DELETE FROM _idgen.dump WHERE kind = 'counter' AND item ->> 'seq' = counter.sequence::text;
        UPDATE _idgen.dump SET item = item || jsonb_build_object('seq', counter.new_name)
        WHERE item ->> 'seq' = counter.sequence::text;
        EXECUTE format('DROP SEQUENCE %s', counter.sequence);
    END LOOP;
END
$$;

-- Enabling the trigger makes idgen merge the rows into its state.
ALTER TABLE _idgen.dump ENABLE TRIGGER restore_row;
DROP FUNCTION _idgen.create_dumped_sequence();
COMMENT ON EXTENSION idgen IS NULL;
COMMIT;
