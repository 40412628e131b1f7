-- Who may use what. Everything is taken back first, since ALTER DEFAULT PRIVILEGES may have given each
-- new object to an application's role. What is not granted below, an administrator grants on purpose.

-- Takes back all that others have on a table or a sequence.
CREATE FUNCTION @extschema@._idgen_revoke_all(relation regclass) RETURNS void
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

DO $$
DECLARE
    member record;
BEGIN
    FOR member IN
        SELECT classid, objid FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
        WHERE refclassid = 'pg_extension'::regclass AND extname = 'idgen' AND deptype = 'e'
    LOOP
        IF member.classid = 'pg_class'::regclass THEN
            PERFORM @extschema@._idgen_revoke_all(member.objid::regclass);
        ELSIF member.classid = 'pg_proc'::regclass THEN
            EXECUTE format('REVOKE ALL ON ROUTINE %s FROM %s', member.objid::regprocedure, (
                SELECT concat_ws(', ', 'PUBLIC', string_agg(grantee::regrole::text, ', '))
                FROM pg_proc, aclexplode(proacl) WHERE oid = member.objid AND grantee NOT IN (0, proowner)));
        END IF;
    END LOOP;
END
$$;

-- Decoders, encoders, bounds, and the generators that need no coordination.
DO $$
BEGIN
    EXECUTE (
        SELECT format('GRANT EXECUTE ON FUNCTION %s TO PUBLIC', string_agg(p.oid::regprocedure::text, ', '))
        FROM pg_proc p JOIN pg_depend ON (classid, objid) = ('pg_proc'::regclass, p.oid) JOIN pg_extension e ON e.oid = refobjid
        WHERE refclassid = 'pg_extension'::regclass AND extname = 'idgen' AND deptype = 'e' AND proparallel = 's');
END
$$;

-- These check the caller's rights on the sequence or table that they are given, or change nothing.
GRANT EXECUTE ON ROUTINE
    @extschema@.snowflake_next(),
    @extschema@.snowflake_nextval(regclass),
    @extschema@.snowflake_register,
    @extschema@.snowflake_advance(bigint, regclass),
    @extschema@.snowflake_rewind(regclass),
    @extschema@.snowflake_adopt,
    @extschema@.snowflake_revert,
    @extschema@.interleave_sequence,
    @extschema@.current_shard_id
TO PUBLIC;

-- These run with their caller's own rights.
GRANT EXECUTE ON ROUTINE
    @extschema@._idgen_check_owner,
    @extschema@._idgen_live_column,
    @extschema@._idgen_new_sequence,
    @extschema@._idgen_grant_usage,
    @extschema@._idgen_run,
    @extschema@._idgen_base_type,
    @extschema@._idgen_type_limit,
    @extschema@._idgen_check_wide,
    @extschema@._idgen_exchange,
    @extschema@._idgen_confirm
TO PUBLIC;

GRANT EXECUTE ON FUNCTION
    @extschema@.idgen_check,
    @extschema@.idgen_health,
    @extschema@._idgen_check,
    @extschema@._idgen_status,
    @extschema@._idgen_counter_used
TO pg_monitor;
GRANT SELECT ON
    @extschema@.idgen_status,
    @extschema@.idgen_counters,
    @extschema@.idgen_ranges,
    @extschema@.idgen_leases
TO pg_monitor;

-- For pg_dump, and the first two also for snowflake_revert().
GRANT SELECT ON @extschema@._idgen_ceiling, @extschema@._idgen_generators TO PUBLIC;
GRANT SELECT ON @extschema@._idgen_counters, @extschema@._idgen_ledger, @extschema@._idgen_leases TO pg_database_owner;
