-- The findings of idgen_check() about grants that are probably wider than was intended.

-- Reports the roles that can change idgen's state, probably by accident. We assume that a grant on
-- a public function is deliberate, unless the role shows a sign of GRANT ... ON ALL FUNCTIONS. We
-- then report all the restricted functions that the role may call. The signs are:
--
--   a grant on a helper;
--   grants on all of four functions that no one job needs together;
--   a grant to PUBLIC on a function that does more than issue IDs.
CREATE OR REPLACE FUNCTION @helpers@._idgen_grant_findings()
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY
    WITH roles (grantee, role) AS (
        SELECT oid, quote_ident(rolname) FROM pg_roles WHERE NOT rolsuper
        UNION ALL
        SELECT 0, 'PUBLIC'
    ), function_grants AS MATERIALIZED (
        SELECT grantee, p.oid, proname,
               starts_with(proname, '_idgen_') AND proname <> '_idgen_serve'
               OR grantee = 0 AND proname !~ '^(snowflake_next|range_claim)' AS is_telltale
        FROM @helpers@._idgen_schema_functions() JOIN pg_proc p USING (oid),
             aclexplode(coalesce(proacl, acldefault('f', proowner)))
        WHERE @helpers@._idgen_installed() ? signature AND proname <> 'range_next'
          AND grantee <> proowner
          AND proname ~ '^(_idgen_|range_|shard_re|snowflake_(next|adv|rew)|idgen_catch_up)'
          AND coalesce(@helpers@._idgen_installed() -> signature ->> 'granted_to',
                       'pg_database_owner') = 'pg_database_owner'
          AND grantee <> 'pg_database_owner'::regrole
    ), relation_grants AS MATERIALIZED (
        SELECT DISTINCT grantee, c.oid
        FROM pg_class c, aclexplode(relacl)
        WHERE relnamespace = '_idgen'::regnamespace
          AND privilege_type <> 'SELECT' AND grantee NOT IN (relowner, 'pg_database_owner'::regrole)
    )
    SELECT 'warning', 'role ' || role,
           'it may call the functions that rewind generators, drop counters or take leases',
           format('Run REVOKE EXECUTE ON FUNCTION %s FROM %s; then grant what it needs by name.',
                  string_agg(oid::regprocedure::text, ', ' ORDER BY oid), role)
    FROM function_grants JOIN roles USING (grantee)
    GROUP BY role
    HAVING bool_or(is_telltale)
        OR array_agg(proname) @> '{_idgen_serve, range_drop, shard_revoke, snowflake_rewind}'

    UNION ALL
    SELECT 'warning', 'role ' || role, 'it may change idgen''s own tables or sequences',
           format('Run REVOKE ALL ON %s FROM %s;',
                  string_agg(@helpers@._idgen_name_of(oid), ', ' ORDER BY oid), role)
    FROM relation_grants JOIN roles USING (grantee)
    GROUP BY role;
END
$$;
