-- Restoring a dump of 0.1.0. Such a dump runs CREATE EXTENSION with no version, and then refers to
-- that release's objects.
--
-- It may grant on any of that release's functions, so each keeps its name and arguments, even an
-- internal one. It copies rows into four tables, which are now views. And it calls setval() on
-- _idgen_ceiling, which cannot be a view, so we move the sequence back to its 0.1.0 name.

CREATE OR REPLACE FUNCTION @extschema@._idgen_old_comment() RETURNS text
    LANGUAGE sql IMMUTABLE
RETURN 'unique IDs: snowflakes, UUIDs, ULIDs, NanoIDs, short codes and ranges';

CREATE OR REPLACE FUNCTION @extschema@._idgen_move_ceiling_to_old_name() RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class
                   WHERE oid = to_regclass('_idgen.ceiling')
                     AND relowner = quote_ident(current_user)::regrole)
    THEN
        RETURN;
    END IF;
    -- IF EXISTS, since several jobs of a parallel restore may run this at once.
    ALTER SEQUENCE IF EXISTS _idgen.ceiling RENAME TO _idgen_ceiling;
    ALTER SEQUENCE IF EXISTS _idgen._idgen_ceiling SET SCHEMA @extschema@;
    IF NOT (SELECT rolsuper FROM pg_roles WHERE rolname = session_user) THEN
        GRANT UPDATE ON SEQUENCE @extschema@._idgen_ceiling TO pg_database_owner;
    END IF;
    -- A dump of this database may now use the old name in a GRANT. With this comment in the dump,
    -- _idgen_restore_comment() moves the sequence when that dump is restored too.
    EXECUTE format('COMMENT ON EXTENSION idgen IS %L', @extschema@._idgen_old_comment());
END
$$;

-- Moves the ceiling and the counters' sequences back to the names that this release gives them.
CREATE OR REPLACE FUNCTION @extschema@._idgen_move_sequences_back() RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    ceiling constant regclass := (
        SELECT oid FROM pg_class
        WHERE oid = to_regclass('@extschema@._idgen_ceiling')
          AND relowner = quote_ident(current_user)::regrole);
    counter record;
BEGIN
    IF ceiling IS NOT NULL AND to_regclass('_idgen.ceiling') IS NULL THEN
        EXECUTE format('REVOKE UPDATE ON SEQUENCE %s FROM pg_database_owner', ceiling);
        PERFORM @extschema@._idgen_move_sequence(ceiling, '_idgen.ceiling'::text);
        COMMENT ON EXTENSION idgen IS NULL;
    END IF;
    -- Drop any placeholder sequence that a restore created only for the dump's setval().
    FOR counter IN
        SELECT oid::regclass AS seq FROM pg_class
        WHERE relkind = 'S' AND oid NOT IN (SELECT seq FROM _idgen.counters)
          AND relname ~ '^(_idgen_)?counter_'
          AND relowner = quote_ident(current_user)::regrole
          AND obj_description(oid, 'pg_class') = 'idgen: left by a restore'
    LOOP
        EXECUTE format('DROP SEQUENCE %s', counter.seq);
    END LOOP;
    FOR counter IN
        SELECT seq::regclass, home
        FROM _idgen.counters JOIN pg_sequence ON seqrelid = seq,
             @extschema@._idgen_counter_sequence_name(namespace, name, min_value) AS home
        WHERE to_regclass(home) IS NULL
    LOOP
        PERFORM @extschema@._idgen_move_sequence(counter.seq, counter.home);
        PERFORM @extschema@._idgen_counter_describe(counter.seq);
    END LOOP;
END
$$;

-- Restores often run with session_replication_role = replica. A view's trigger cannot be enabled in
-- that mode, so the row would be lost. This function is the default of the views' column
-- was_replica: it switches to origin, and _idgen_restore_old_row() switches back after the row.
CREATE OR REPLACE FUNCTION @extschema@._idgen_leave_replica_role() RETURNS boolean
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('session_replication_role') <> 'replica' THEN
        RETURN false;
    END IF;
    PERFORM set_config('session_replication_role', 'origin', true);
    RETURN true;
END
$$;
GRANT EXECUTE ON FUNCTION @extschema@._idgen_leave_replica_role() TO PUBLIC;

-- The views' trigger function, which passes each row on to _idgen.dump. It is not SECURITY DEFINER,
-- so that a grant on the views alone does not let a role restore anything.
CREATE OR REPLACE FUNCTION @extschema@._idgen_restore_old_row() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO _idgen.dump VALUES ('from 0.1.0', '{}');
    IF TG_LEVEL = 'STATEMENT' THEN
        RETURN NULL;
    END IF;
    INSERT INTO _idgen.dump VALUES (TG_ARGV[0], to_jsonb(NEW));
    IF NEW.was_replica THEN
        PERFORM set_config('session_replication_role', 'replica', true);
    END IF;
    RETURN NEW;
END
$$;
