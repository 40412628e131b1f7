-- Takes back all that others have on a table or a sequence.
CREATE OR REPLACE FUNCTION @extschema@._idgen_revoke_all(relation regclass) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    role text;
BEGIN
    FOR role IN
        SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM pg_class, aclexplode(relacl) WHERE oid = relation AND grantee <> relowner
    LOOP
        EXECUTE format('REVOKE ALL ON %s FROM %s', relation, role);
    END LOOP;
END
$$;

-- The same on the schema of our state.
DO $$
DECLARE
    role text;
BEGIN
    IF '_idgen'::regnamespace = ANY (current_setting('idgen_script.earlier_members')::oid[]) THEN
        RETURN;
    END IF;
    FOR role IN
        SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM pg_namespace, aclexplode(nspacl) WHERE nspname = '_idgen' AND grantee <> nspowner
    LOOP
        EXECUTE format('REVOKE ALL ON SCHEMA _idgen FROM %s', role);
    END LOOP;
END
$$;
