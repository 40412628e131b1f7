-- The part of the update from 0.1.0 that needs this release's functions.

DO $$
BEGIN
    IF EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = '_idgen.ledger'::regclass) THEN
        RAISE WARNING 'a subscription has idgen''s tables, which have just moved' USING
            HINT = 'Update its publisher before that writes to them, or the subscription stops.';
    END IF;
END
$$;

-- A GRANT in this script makes all of an object's privileges count as the extension's own, which
-- pg_dump leaves out. So that record is put right afterwards, and users' grants stay in dumps.
DO $$
DECLARE
    views constant oid[] := ARRAY(
        SELECT oid FROM pg_class
        WHERE relkind = 'v' AND oid = ANY (current_setting('idgen_script.earlier_members')::oid[]));
    changed constant oid[] :=
        views || '_idgen'::regnamespace::oid || '_idgen.dump'::regclass::oid;
    before constant pg_init_privs[] :=
        ARRAY(SELECT p FROM pg_init_privs p WHERE objoid = ANY (changed));
    view oid;
    role regrole;
BEGIN
    -- setup/native_privileges.sql says what this grant is for.
    FOREACH view IN ARRAY views LOOP
        EXECUTE format('GRANT REFERENCES ON %s TO PUBLIC', view::regclass);
    END LOOP;
    -- A role that could dump the state still can.
    FOR role IN
        SELECT grantee FROM pg_class, aclexplode(relacl)
        WHERE oid = '_idgen.counters'::regclass AND privilege_type = 'SELECT'
          AND grantee NOT IN (0, relowner, 'pg_database_owner'::regrole)
    LOOP
        EXECUTE format('GRANT USAGE ON SCHEMA _idgen TO %s', role);
        EXECUTE format('GRANT SELECT ON _idgen.dump TO %s', role);
    END LOOP;

    UPDATE pg_init_privs p
    SET initprivs = b.initprivs || ARRAY(SELECT makeaclitem(0, relowner, 'REFERENCES', false)
                                         FROM pg_class WHERE oid = p.objoid AND oid = ANY (views))
    FROM unnest(before) AS b
    WHERE (p.classoid, p.objoid, p.objsubid) = (b.classoid, b.objoid, b.objsubid);
    DELETE FROM pg_shdepend
    WHERE deptype = 'i' AND refobjid <> quote_ident(current_user)::regrole
      AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
      AND objid = ANY (changed);
END
$$;
