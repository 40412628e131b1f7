-- Citus passes a GRANT on to its workers only for a function that it has been told to distribute.
-- A default is evaluated there, so the first grant of a function that one can call tells it to.

CREATE OR REPLACE FUNCTION @extschema@._idgen_distribute_grants() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    function regprocedure;
    roles text;
BEGIN
    IF to_regclass('pg_catalog.pg_dist_object') IS NULL THEN
        RETURN;
    ELSIF (SELECT groupid FROM pg_dist_local_group) <> 0
          OR NOT EXISTS (SELECT FROM pg_dist_node WHERE groupid <> 0) THEN
        RETURN;
    END IF;
    FOR function, roles IN
        SELECT oid, string_agg(
            CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, ', ')
        FROM pg_proc p, aclexplode(proacl)
        WHERE oid = ANY (@extschema@._idgen_granted_generators()) AND grantee <> proowner
          AND NOT EXISTS (SELECT FROM pg_dist_object WHERE (classid, objid) = (p.tableoid, p.oid))
        GROUP BY oid
    LOOP
        -- For an extension's function, this row is all that create_distributed_function() makes.
        -- It insists on a distribution argument, which would send each call to a worker.
        INSERT INTO pg_dist_object (classid, objid, objsubid)
        VALUES ('pg_proc'::regclass, function, 0);
        EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s', function, roles);
    END LOOP;
EXCEPTION WHEN OTHERS THEN
    RAISE WARNING 'could not pass the grants on idgen''s functions on to Citus''s workers: %',
        SQLERRM USING HINT = 'idgen_check() gives the statements.';
END
$$;
CREATE EVENT TRIGGER _idgen_distribute_grants ON ddl_command_end WHEN TAG IN ('GRANT')
    EXECUTE FUNCTION @extschema@._idgen_distribute_grants();
