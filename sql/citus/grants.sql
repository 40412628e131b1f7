-- Citus propagates a GRANT to its workers only for a function that is marked as distributed. The
-- workers evaluate column defaults, and so need those grants. This event trigger marks each of
-- _idgen_granted_generators() when it is first granted.

CREATE OR REPLACE FUNCTION @helpers@._idgen_distribute_grants() RETURNS event_trigger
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
        WHERE oid = ANY (@helpers@._idgen_granted_generators()) AND grantee <> proowner
          AND NOT EXISTS (SELECT FROM pg_dist_object WHERE (classid, objid) = (p.tableoid, p.oid))
        GROUP BY oid
    LOOP
        -- For an extension's function, create_distributed_function() only inserts this row. We
        -- cannot call it, since it requires a distribution argument, which would route each call to
        -- a worker.
        INSERT INTO pg_dist_object (classid, objid, objsubid)
        VALUES ('pg_proc'::regclass, function, 0);
        EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s', function, roles);
    END LOOP;
EXCEPTION WHEN OTHERS THEN
    RAISE WARNING 'could not pass the grants on idgen''s functions on to Citus''s workers: %',
        SQLERRM USING HINT = 'idgen_check() gives the statements.';
END
$$;
