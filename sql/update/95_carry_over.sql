-- What a new install has by itself, and an updated one is given now.

SELECT @extschema@._idgen_put_state_away();
SELECT count(@extschema@._idgen_mark_if_room(seq::regclass))
FROM _idgen.generators JOIN pg_sequence ON seqrelid = seq;

-- A role that could dump the state still can.
DO $$
DECLARE
    role regrole;
BEGIN
    FOR role IN
        SELECT grantee FROM pg_class, aclexplode(relacl)
        WHERE oid = '_idgen.counters'::regclass AND privilege_type = 'SELECT'
          AND grantee NOT IN (0, relowner, 'pg_database_owner'::regrole)
    LOOP
        EXECUTE format('GRANT USAGE ON SCHEMA _idgen TO %s', role);
        EXECUTE format('GRANT SELECT ON _idgen.dump TO %s', role);
    END LOOP;
END
$$;

-- The views get the REFERENCES that 90_privileges.sql explains. A GRANT in this script makes all
-- of an object's privileges count as the extension's own, which pg_dump leaves out. So that record
-- is put right, and users' grants stay in their dumps.
DO $$
DECLARE
    view record;
BEGIN
    FOR view IN
        SELECT c.oid, relowner, initprivs
        FROM pg_class c JOIN pg_init_privs ON (classoid, objoid, objsubid) = (c.tableoid, c.oid, 0)
        WHERE relkind = 'v'
          AND c.oid = ANY (current_setting('idgen_script.earlier_members')::oid[])
    LOOP
        EXECUTE format('GRANT REFERENCES ON %s TO PUBLIC', view.oid::regclass);
        UPDATE pg_init_privs
        SET initprivs = view.initprivs || makeaclitem(0, view.relowner, 'REFERENCES', false)
        WHERE (classoid, objoid, objsubid) = ('pg_class'::regclass, view.oid, 0);
        DELETE FROM pg_shdepend
        WHERE (classid, objid, deptype) = ('pg_class'::regclass, view.oid, 'i')
          AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
          AND refobjid <> view.relowner;
    END LOOP;
END
$$;
