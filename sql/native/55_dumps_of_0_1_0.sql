-- A dump of 0.1.0 creates the extension with no version, and then expects that release's objects.
--
-- It may grant on any of its functions, so each of those keeps its name and arguments, internal or
-- not. It copies rows into four tables, for which there are views. And it calls setval() on
-- _idgen_ceiling, for which no view will do: the real sequence comes out to meet it.

CREATE OR REPLACE FUNCTION @extschema@._idgen_old_comment() RETURNS text
    LANGUAGE sql IMMUTABLE
RETURN 'unique IDs: snowflakes, UUIDs, ULIDs, NanoIDs, short codes and ranges';

CREATE OR REPLACE FUNCTION @extschema@._idgen_bring_ceiling_out() RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class
                   WHERE oid = to_regclass('_idgen.ceiling')
                     AND relowner = quote_ident(current_user)::regrole)
    THEN
        RETURN;
    END IF;
    -- IF EXISTS, since the jobs of a parallel restore may all come here at once.
    ALTER SEQUENCE IF EXISTS _idgen.ceiling RENAME TO _idgen_ceiling;
    ALTER SEQUENCE IF EXISTS _idgen._idgen_ceiling SET SCHEMA @extschema@;
    IF NOT (SELECT rolsuper FROM pg_roles WHERE rolname = session_user) THEN
        GRANT UPDATE ON SEQUENCE @extschema@._idgen_ceiling TO pg_database_owner;
    END IF;
    -- A dump of this database may now name it here too, in a GRANT, and so must bring it out too.
    EXECUTE format('COMMENT ON EXTENSION idgen IS %L', @extschema@._idgen_old_comment());
END
$$;

-- Puts the ceiling and the counters' sequences where this release keeps them.
CREATE OR REPLACE FUNCTION @extschema@._idgen_put_state_away() RETURNS void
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
    -- A restore may have left a sequence that is no counter's, only so that its setval() had one.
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

-- Restores often run under session_replication_role = replica. A view's trigger cannot be made to
-- fire there, and the row would be lost. So a column's default leaves that role for the one row.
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

-- With the caller's rights, so that a grant on the views alone lets nobody restore anything.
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

DO $$
DECLARE
    view_name text;
    kind text;
BEGIN
    FOR view_name, kind IN VALUES ('_idgen_generators', 'generator'), ('_idgen_leases', 'lease'),
                                  ('_idgen_counters', 'counter'), ('_idgen_ledger', 'claim')
    LOOP
        EXECUTE format('
            ALTER VIEW %1$s.%2$I ALTER was_replica SET DEFAULT %1$s._idgen_leave_replica_role();
            CREATE TRIGGER restore_start BEFORE INSERT ON %1$s.%2$I
                EXECUTE FUNCTION %1$s._idgen_restore_old_row();
            CREATE TRIGGER restore_row INSTEAD OF INSERT ON %1$s.%2$I
                FOR EACH ROW EXECUTE FUNCTION %1$s._idgen_restore_old_row(%3$L)',
            '@extschema@', view_name, kind);
    END LOOP;
END
$$;
