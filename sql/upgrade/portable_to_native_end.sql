-- Finishes the conversion from the portable edition, which portable_to_native_start.sql began. We
-- advance the native generators past the portable ones, copy the shard number, and drop the
-- portable edition's remaining objects.
DO $$
DECLARE
    name text;
    tick bigint;
    layout record;
    low_bits int;
    classes_ms bigint;
    holder regclass;
    source text;
    is_populated boolean;
    shard_id bigint;
BEGIN
    IF to_regclass('_idgen_portable.tick_idgen') IS NULL THEN
        RETURN;
    END IF;

    -- Each call reads `fine_idgen` first, or before 0.4.0 the sequence `version`.
    PERFORM @helpers@._idgen_stop_callers(ARRAY(
        SELECT oid FROM pg_class WHERE relnamespace = '_idgen_portable'::regnamespace
          AND relname ~ '^(version|fine_idgen|shard|shard_number)$'), true);
    -- snowflakes/portable_generators.sql says what the sequences hold. 0.2.0 had only `tick_` ones.
    FOR name, tick IN
        SELECT substring(relname, '_(.*)'), sum(pg_sequence_last_value(oid::regclass))
        FROM pg_class
        WHERE relnamespace = '_idgen_portable'::regnamespace AND relkind = 'S'
          AND relname ~ '^(counter_|fine_|coarse_|tick_[a-z])'
        GROUP BY 1
    LOOP
        CONTINUE WHEN coalesce(tick, 0) <= 0;
        IF name ~ '^[0-9]+$' THEN
            classes_ms := greatest(classes_ms, tick / 1024);
            CONTINUE;
        END IF;
        -- Failed calls can have advanced the tick past the layout's last ID, so we clamp it.
        layout := @extschema@.snowflake_layout(name);
        -- The script starts each generator at a day after its epoch.
        CONTINUE WHEN (tick >> layout.sequence_bits) * extract(epoch FROM layout.unit) < 2 * 86400;
        low_bits := layout.sequence_bits + layout.shard_bits + @helpers@._idgen_node_bits(name);
        -- Advancing routed would record that the database uses logical shards.
        IF name = 'routed'
           AND pg_sequence_last_value(to_regclass('_idgen_portable.counter_routed')) IS NULL THEN
            layout.spec := 'idgen';
        END IF;
        PERFORM @helpers@._idgen_advance_layout(layout.spec,
            least(tick >> layout.sequence_bits, 9223372036854775807 >> low_bits) << low_bits);
    END LOOP;
    -- The classes have taken over the places of 0.2.0 once they are in use. A margin on one that
    -- is not stands for a time in 1970.
    IF coalesce(classes_ms, 0) < 1e9 THEN
        PERFORM @helpers@._idgen_advance_layout(place.layout, @extschema@.snowflake_min(
            to_timestamp((place.last_ms + 0.5) / 1000), place.layout))
        FROM @helpers@._idgen_places_of_0_2_0('_idgen_portable'::text) AS place;
        classes_ms := nullif(
            pg_sequence_last_value(to_regclass('_idgen_portable.other_layouts')), 0);
    END IF;
    PERFORM @helpers@._idgen_advance_past_time(NULL::text, classes_ms);

    PERFORM @helpers@._idgen_accept_layout(stored)
    FROM @helpers@._idgen_stored_layouts() AS stored;

    -- 0.2.0 kept the number in the table `shard`.
    SELECT oid::regclass, CASE relname WHEN 'shard_number' THEN '_idgen_portable.shard_number'
        ELSE '_idgen_portable.identity JOIN _idgen_portable.shard USING (identity)' END,
        relispopulated INTO holder, source, is_populated
    FROM pg_class WHERE oid = coalesce(to_regclass('_idgen_portable.shard_number'),
                                       to_regclass('_idgen_portable.identity'));
    IF is_populated THEN
        shard_id := @helpers@._idgen_read_as_owner(holder, format(
            'SELECT shard_id::bigint AS value FROM %s JOIN pg_database d
             ON d.oid::bigint = database::bigint WHERE datname = current_database()', source));
    END IF;
    IF shard_id IS NOT NULL THEN
        PERFORM @extschema@.idgen_set_shard(shard_id);
    END IF;

    -- Without CASCADE, so that we fail rather than drop a user's object that depends on these.
    EXECUTE (SELECT 'DROP MATERIALIZED VIEW ' || string_agg(oid::regclass::text, ', ') FROM pg_class
             WHERE relnamespace = '_idgen_portable'::regnamespace AND relkind = 'm');
    EXECUTE (SELECT 'DROP ROUTINE ' || string_agg(oid::regprocedure::text, ', ') FROM pg_proc
             WHERE pronamespace = '_idgen_portable'::regnamespace);
    EXECUTE (SELECT 'DROP SEQUENCE ' || string_agg(oid::regclass::text, ', ') FROM pg_class
             WHERE relnamespace = '_idgen_portable'::regnamespace AND relkind = 'S');
    DROP VIEW _idgen_portable.turn;
    IF to_regclass('_idgen_portable.shard') IS NOT NULL THEN
        DROP TABLE _idgen_portable.shard;
    END IF;
    DROP SCHEMA _idgen_portable;

    -- ALTER EXTENSION ADD recorded each function's grants as its initial privileges, which pg_dump
    -- omits. We delete the records that include a user's grant, so that it is dumped.
    WITH granted AS (
        DELETE FROM pg_init_privs
        WHERE classoid = 'pg_proc'::regclass
          AND objoid = ANY (current_setting('idgen_script.earlier_members')::oid[])
          AND EXISTS (SELECT FROM aclexplode(initprivs)
                      WHERE grantee NOT IN (0, grantor, 'pg_monitor'::regrole))
        RETURNING objoid)
    DELETE FROM pg_shdepend USING granted
    WHERE (classid, objid, deptype) = ('pg_proc'::regclass, objoid, 'i')
      AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database());
END
$$;

DROP FUNCTION @helpers@._idgen_places_of_0_2_0(text), @helpers@._idgen_stop_callers(oid[], boolean);
