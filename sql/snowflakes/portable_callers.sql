-- Checks who may call the SECURITY DEFINER functions that can stop IDs or make them repeat.
--
-- EXECUTE is not enough. A restore without privileges grants every function to PUBLIC, and a
-- restore under ALTER DEFAULT PRIVILEGES grants them to the roles named there. We recognize such an
-- accidental grant because it also covers _idgen_store_shard(), which nobody grants on purpose.

-- Returns the calling role: what current_user would be outside any SECURITY DEFINER function.
CREATE OR REPLACE FUNCTION @helpers@._idgen_caller() RETURNS name
    LANGUAGE sql STABLE
RETURN coalesce(nullif(current_setting('role'), 'none')::name, session_user);

-- Returns true if the caller may execute _idgen_store_shard(), and is not idgen's owner.
CREATE OR REPLACE FUNCTION @helpers@._idgen_caller_has_every_function() RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN has_function_privilege(@helpers@._idgen_caller(),
                                  '@helpers@._idgen_store_shard(bigint)'::regprocedure, 'EXECUTE')
        AND NOT pg_has_role(@helpers@._idgen_caller(), current_user, 'USAGE');
END
$$;

-- Returns the roles that were granted every function by accident, as described above. 0 is PUBLIC.
CREATE OR REPLACE FUNCTION @helpers@._idgen_careless_grantees() RETURNS SETOF oid
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT grantee FROM pg_proc, aclexplode(coalesce(proacl, acldefault('f', proowner)))
    WHERE oid = '@helpers@._idgen_store_shard(bigint)'::regprocedure AND grantee <> proowner
      AND (grantee = 0 OR grantee IN (
          SELECT (aclexplode(defaclacl)).grantee FROM pg_default_acl WHERE defaclobjtype = 'f'));
END
$$;

-- Fails if the caller has been granted every function by accident. Otherwise returns true.
CREATE OR REPLACE FUNCTION @helpers@._idgen_vet_caller(function text) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT @helpers@._idgen_caller_has_every_function()
       OR pg_has_role(@helpers@._idgen_caller(), 'pg_database_owner', 'USAGE') THEN
        RETURN true;
    ELSIF EXISTS (SELECT FROM @helpers@._idgen_careless_grantees() AS role WHERE CASE role
                  WHEN 0 THEN true ELSE pg_has_role(@helpers@._idgen_caller(), role, 'USAGE') END)
    THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('permission denied for function %s', function),
            DETAIL = 'A restore or default privileges have opened all of idgen to this role.',
            HINT = 'Run idgen''s script again, which takes that back. Then grant by name.';
    END IF;
    RETURN true;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_vet_caller(text) TO PUBLIC;

-- Does the same for a function that runs as its caller, and returns `shard_id`. It is quick for the
-- usual roles, and for speed has no SET search_path.
CREATE OR REPLACE FUNCTION @helpers@._idgen_given_shard(function text, shard_id bigint)
    RETURNS bigint
    LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN CASE WHEN pg_catalog.pg_has_role('pg_database_owner'::pg_catalog.regrole, 'USAGE')
        OR NOT pg_catalog.has_function_privilege(
            '@helpers@._idgen_store_shard(bigint)'::pg_catalog.regprocedure, 'EXECUTE')
        OR @helpers@._idgen_vet_caller(function) THEN shard_id END;
END
$$;
