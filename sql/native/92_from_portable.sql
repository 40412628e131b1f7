-- The end of the change from the portable edition, which 02_extension.sql began: its generators go
-- on here, and the rest of it is dropped.
DO $$
DECLARE
    sequence_name name;
    epoch_ms bigint;
    fields bigint;
    layout record;
    tick bigint;
    low_bits int;
    shard_id bigint;
    leftovers text;
BEGIN
    IF to_regclass('_idgen_portable.tick_idgen') IS NULL THEN
        RETURN;
    END IF;
    leftovers := (
        SELECT string_agg(oid::regprocedure::text, ', ') FROM pg_proc
        WHERE oid = ANY (current_setting('idgen_script.earlier_members')::oid[])
          AND 'application_name=not replaced' = ANY (proconfig));
    IF leftovers IS NOT NULL THEN
        RAISE duplicate_function USING
            MESSAGE = format('the portable edition has functions that this release lacks: %s',
                             leftovers),
            HINT = 'Install the native edition of the same release, or of a later one.';
    END IF;

    -- This waits for each transaction that has taken an ID, and keeps new ones off.
    ALTER SEQUENCE _idgen_portable.version RENAME TO last_version;
    FOR sequence_name IN
        SELECT relname FROM pg_class
        WHERE relnamespace = '_idgen_portable'::regnamespace AND starts_with(relname, 'tick_')
    LOOP
        tick := pg_sequence_last_value(format('_idgen_portable.%I', sequence_name)::regclass);
        CONTINUE WHEN coalesce(tick, 0) <= 0;
        IF sequence_name ~ '^tick_[0-9]+$' THEN
            epoch_ms := pg_sequence_last_value(
                ('_idgen_portable.epoch_' || substr(sequence_name, 6))::regclass);
            fields := pg_sequence_last_value(
                ('_idgen_portable.fields_' || substr(sequence_name, 6))::regclass);
            layout := @extschema@.snowflake_layout(format(
                CASE fields & 1 WHEN 0 THEN 'epoch=%s, unit=%sms, time=%s, shard=%s, sequence=%s'
                ELSE 'epoch=%s, unit=%sms, time=%s, sequence=%5$s, shard=%4$s' END,
                epoch_ms, fields >> 17, fields >> 11 & 63, fields >> 6 & 31, fields >> 1 & 31));
        ELSE
            layout := @extschema@.snowflake_layout(substr(sequence_name::text, 6));
        END IF;
        -- Refused calls can have taken a tick past the layout's last ID.
        low_bits := layout.sequence_bits + layout.shard_bits;
        PERFORM @extschema@._idgen_advance_layout(layout.spec,
            least(tick >> layout.sequence_bits, 9223372036854775807 >> low_bits) << low_bits);
    END LOOP;
    PERFORM @extschema@._idgen_advance_overflow(
        nullif(pg_sequence_last_value('_idgen_portable.other_layouts'), 0));

    shard_id := @extschema@._idgen_read_as_owner('_idgen_portable.shard'::regclass,
        (SELECT 'SELECT shard_id::bigint AS value
                 FROM _idgen_portable.shard JOIN _idgen_portable.identity USING (identity)
                 JOIN pg_database d ON d.oid = database WHERE datname = current_database()'::text
         FROM pg_class WHERE oid = '_idgen_portable.identity'::regclass AND relispopulated));
    IF shard_id IS NOT NULL THEN
        PERFORM @extschema@.idgen_set_shard(shard_id);
    END IF;

    -- No CASCADE, so that nothing of the user's goes with them.
    EXECUTE (SELECT 'DROP ROUTINE ' || string_agg(oid::regprocedure::text, ', ') FROM pg_proc
             WHERE pronamespace = '_idgen_portable'::regnamespace);
    EXECUTE (SELECT 'DROP SEQUENCE ' || string_agg(oid::regclass::text, ', ') FROM pg_class
             WHERE relnamespace = '_idgen_portable'::regnamespace AND relkind = 'S');
    DROP VIEW _idgen_portable.turn;
    DROP MATERIALIZED VIEW _idgen_portable.identity;
    DROP TABLE _idgen_portable.shard;
    DROP SCHEMA _idgen_portable;

    -- Joining the extension made a function's grants count as its own, which pg_dump leaves out.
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
