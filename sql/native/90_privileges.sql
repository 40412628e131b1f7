-- Who may use what. What is not granted here, an administrator grants on purpose.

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

-- The role that may call a function of ours from the start; NULL if there is none.
CREATE OR REPLACE FUNCTION @extschema@._idgen_default_caller(function pg_proc) RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN CASE
    -- Decoders, encoders, bounds, and the generators that need no coordination.
    WHEN function.proparallel = 's' THEN 'PUBLIC'
    -- Choosing a shard takes a grant.
    WHEN function.proname IN ('snowflake_next', 'snowflake_nextval')
        THEN CASE WHEN 'shard_id' = ANY (function.proargnames) THEN NULL ELSE 'PUBLIC' END
    -- These check the caller's rights on the sequence that they are given.
    WHEN function.proname IN ('snowflake_advance', 'snowflake_rewind')
        THEN CASE WHEN 'seq' = ANY (function.proargnames) THEN 'PUBLIC' END
    WHEN function.proname IN (
        'snowflake_register', 'snowflake_adopt', 'snowflake_revert', 'interleave_sequence',
        'current_shard_id',
        -- These run with their caller's own rights.
        '_idgen_check_owner', '_idgen_live_column', '_idgen_new_sequence', '_idgen_grant_usage',
        '_idgen_run', '_idgen_base_type', '_idgen_type_limit', '_idgen_check_wide',
        '_idgen_exchange', '_idgen_confirm') THEN 'PUBLIC'
    WHEN function.proname IN (
        'idgen_check', 'idgen_health', '_idgen_check', '_idgen_status', '_idgen_counter_used')
        THEN 'pg_monitor'
END;

-- Everything is taken back first, since ALTER DEFAULT PRIVILEGES may have given each new object
-- to an application's role.
DO $$
DECLARE
    earlier constant oid[] := current_setting('idgen_script.earlier_members');
    members constant oid[] := ARRAY(
        SELECT objid FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
        WHERE refclassid = 'pg_extension'::regclass AND extname = 'idgen' AND deptype = 'e'
          AND objid <> ALL (earlier));
    function pg_proc;
    relation pg_class;
    role text;
BEGIN
    FOR function IN SELECT * FROM pg_proc WHERE oid = ANY (members) LOOP
        EXECUTE format('REVOKE ALL ON ROUTINE %s FROM %s', function.oid::regprocedure, (
            SELECT concat_ws(', ', 'PUBLIC', string_agg(grantee::regrole::text, ', '))
            FROM aclexplode(function.proacl) WHERE grantee NOT IN (0, function.proowner)));
        role := @extschema@._idgen_default_caller(function);
        IF role IS NOT NULL THEN
            EXECUTE format('GRANT EXECUTE ON ROUTINE %s TO %s', function.oid::regprocedure, role);
        END IF;
    END LOOP;

    FOR relation IN SELECT * FROM pg_class WHERE oid = ANY (members) LOOP
        PERFORM @extschema@._idgen_revoke_all(relation.oid::regclass);
        role := CASE
            WHEN relation.relkind = 'v' THEN 'pg_monitor'
            -- For snowflake_revert(); they and the rest also for pg_dump.
            WHEN relation.relname IN ('_idgen_ceiling', '_idgen_generators') THEN 'PUBLIC'
            ELSE 'pg_database_owner' END;
        EXECUTE format('GRANT SELECT ON %s TO %s', relation.oid::regclass, role);
    END LOOP;
END
$$;
