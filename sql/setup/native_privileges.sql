-- Grants the privileges on the native edition's schemas, tables, sequences and views. As with the
-- functions, an object that existed before this script keeps the privileges that it has.
DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format('GRANT %s ON %s %s TO %s', privileges, kind, name, role) FROM (
            SELECT 'USAGE', 'SCHEMA', '@helpers@', 'PUBLIC'
            UNION ALL
            -- The database's owner needs these to restore a dump, which creates the counters'
            -- sequences. Other roles get no USAGE: a role that can name an object can wait in the
            -- queue for a lock on it, and so block every call that issues an ID.
            VALUES ('USAGE, CREATE', 'SCHEMA', '_idgen', 'pg_database_owner'),
                   ('INSERT', 'TABLE', '_idgen.dump', 'pg_database_owner')
            UNION ALL
            -- These let the database's owner run pg_dump.
            SELECT 'SELECT', 'TABLE', oid::regclass::text, CASE
                WHEN relname IN ('ceiling', 'generators') THEN 'PUBLIC' ELSE 'pg_database_owner' END
            FROM pg_class WHERE relnamespace = '_idgen'::regnamespace AND relkind IN ('r', 'S')
            UNION ALL
            -- REFERENCES allows nothing on a view. But GRANT ... ON ALL TABLES IN SCHEMA fails,
            -- rather than warns, if the role that runs it has no privilege at all on one of them.
            SELECT 'REFERENCES', 'TABLE', '@extschema@.idgen_' || view, 'PUBLIC'
            FROM unnest(ARRAY['status', 'counters', 'ranges', 'leases']) AS view
        ) AS grants (privileges, kind, name, role)
        WHERE CASE kind WHEN 'SCHEMA' THEN to_regnamespace(name)::oid
                        ELSE to_regclass(name)::oid END
              <> ALL (current_setting('idgen_script.earlier_members')::oid[])
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
