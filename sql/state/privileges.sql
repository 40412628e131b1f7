-- Privileges on the native edition's tables and sequences. An administrator grants any others.

-- These let the database's owner run pg_dump.
GRANT SELECT ON _idgen.ceiling, _idgen.generators TO PUBLIC;
DO $$
DECLARE
    relation regclass;
BEGIN
    FOR relation IN
        SELECT oid FROM pg_class
        WHERE relnamespace = '_idgen'::regnamespace AND relkind IN ('r', 'S')
          AND NOT has_table_privilege('public', oid, 'SELECT')
    LOOP
        EXECUTE format('GRANT SELECT ON %s TO pg_database_owner', relation);
    END LOOP;
END
$$;

-- The database's owner needs these to restore a dump, which creates the counters' sequences. Other
-- roles get no USAGE: a role that can name an object can wait in the queue for a lock on it, and so
-- block every call that issues an ID.
GRANT USAGE, CREATE ON SCHEMA _idgen TO pg_database_owner;
GRANT INSERT ON _idgen.dump TO pg_database_owner;
