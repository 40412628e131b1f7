-- Takes back all that others have on a table or a sequence.
CREATE OR REPLACE FUNCTION @helpers@._idgen_revoke_all(relation regclass) RETURNS void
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

-- Gathers the grants: those of api.sql, and the GRANT statements of the other files, which
-- scripts/join-sql has moved here. Run where they stand, they would give back at each upgrade what
-- an administrator has revoked. This also writes the comments of api.sql.
--
-- A helper in SQL or PL/pgSQL that runs as its caller can do nothing that the caller cannot, so
-- every role may call it. Any other helper is closed, unless it has a GRANT.
DO $$
DECLARE
    grants jsonb := (SELECT jsonb_agg(statement) FROM (VALUES
    @grants@
    ) AS statement (privileges, kind, object, role));
    function record;
BEGIN
    FOR function IN
        SELECT oid, granted_to, comment
        FROM jsonb_to_recordset(current_setting('idgen_script.api')::jsonb)
                 AS (signature text, granted_to text, comment text),
             to_regprocedure('@extschema@.' || signature) AS oid
        WHERE oid <> ALL (current_setting('idgen_script.others')::oid[]) AND oid IS NOT NULL
    LOOP
        EXECUTE format('COMMENT ON ROUTINE %s IS %L', function.oid, function.comment);
        IF function.granted_to IS NOT NULL THEN
            grants := grants || jsonb_build_object('privileges', 'EXECUTE', 'kind', 'ROUTINE',
                'object', function.oid::text, 'role', function.granted_to);
        END IF;
    END LOOP;
    SELECT grants || jsonb_agg(jsonb_build_object('privileges', 'EXECUTE', 'kind', 'ROUTINE',
               'object', oid::regprocedure::text, 'role', 'PUBLIC', 'is_harmless', true))
    INTO grants FROM pg_proc
    WHERE pronamespace = '@helpers@'::regnamespace AND starts_with(proname::text, '_idgen_')
      AND oid <> ALL (current_setting('idgen_script.others')::oid[])
      AND probin IS NULL AND NOT prosecdef
      AND prorettype NOT IN ('trigger'::regtype, 'event_trigger'::regtype);
    PERFORM set_config('idgen_script.grants', grants::text, true);
END
$$;

-- A record of our functions, by which idgen_check() tells if one has been replaced or granted
-- widely, and a later release which are its own. It is a function, since a table's rows would be
-- replicated, and left out of a dump of the schema.
DO $$
DECLARE
    record constant jsonb := (
        WITH grants AS MATERIALIZED (
            SELECT to_regprocedure(object)::oid AS oid, role
            FROM jsonb_to_recordset(current_setting('idgen_script.grants')::jsonb)
                AS (kind text, object text, role text)
            WHERE kind <> 'TABLE')
        SELECT jsonb_object_agg(signature, jsonb_build_object(
            'digest', digest,
            'granted_to', role,
            'definition', CASE WHEN probin IS NOT NULL THEN pg_get_functiondef(oid) END))
        FROM @helpers@._idgen_schema_functions() JOIN pg_proc USING (oid)
        LEFT JOIN grants USING (oid)
        WHERE oid <> ALL (current_setting('idgen_script.others')::oid[])
          AND name <> '_idgen_installed');
BEGIN
    EXECUTE format(
        'CREATE OR REPLACE FUNCTION %s._idgen_installed() RETURNS jsonb
             LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS %L',
        '@helpers@', format('SELECT %L::jsonb', record));
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_installed() TO PUBLIC;

-- The privileges on the objects that are new. Everything is taken back first, since ALTER DEFAULT
-- PRIVILEGES may have given each to an application's role.
DO $$
DECLARE
    earlier constant oid[] := current_setting('idgen_script.earlier_members');
    statement text;
BEGIN
    FOR statement IN
        SELECT format('REVOKE ALL ON ROUTINE %s FROM %s', oid::regprocedure, (
            SELECT concat_ws(', ', 'PUBLIC', string_agg(grantee::regrole::text, ', '))
            FROM aclexplode(proacl) WHERE grantee NOT IN (0, proowner)))
        FROM pg_proc
        WHERE pronamespace IN ('@extschema@'::regnamespace, '@helpers@'::regnamespace)
          AND oid <> ALL (earlier) AND oid <> ALL (current_setting('idgen_script.others')::oid[])
    LOOP
        EXECUTE statement;
    END LOOP;
    PERFORM @helpers@._idgen_revoke_all(oid::regclass) FROM pg_class
    WHERE oid <> ALL (earlier) AND relkind <> 'c'
      AND (relnamespace = '_idgen'::regnamespace OR oid IN (
        SELECT objid FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
        WHERE classid = 'pg_class'::regclass AND extname = 'idgen' AND deptype = 'e'));

    FOR statement IN
        SELECT format('GRANT %s ON %s %s TO %s', privileges, kind, object, role)
        FROM jsonb_to_recordset(current_setting('idgen_script.grants')::jsonb)
            AS (privileges text, kind text, object text, role text, is_harmless boolean)
        WHERE is_harmless OR CASE kind WHEN 'TABLE' THEN object::regclass::oid
                                       ELSE object::regprocedure::oid END <> ALL (earlier)
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
