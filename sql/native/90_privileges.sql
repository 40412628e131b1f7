-- Who may use what. What is not granted here, an administrator grants on purpose.

-- The role that may call a function of ours from the start; NULL if there is none.
CREATE OR REPLACE FUNCTION @extschema@._idgen_default_caller(function pg_proc) RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN CASE
    -- Decoders, encoders, bounds, and the generators that need no coordination.
    WHEN function.proparallel = 's' THEN 'PUBLIC'
    -- Choosing a shard takes a grant.
    WHEN function.proname IN ('snowflake_next', 'snowflake_next_as', 'snowflake_nextval')
        THEN CASE WHEN 'shard_id' = ANY (function.proargnames) THEN NULL ELSE 'PUBLIC' END
    -- These check the caller's rights on the sequence that they are given.
    WHEN function.proname IN ('snowflake_advance', 'snowflake_rewind')
        THEN CASE WHEN 'seq' = ANY (function.proargnames) THEN 'PUBLIC' END
    WHEN function.proname IN (
        'snowflake_register', 'snowflake_adopt', 'snowflake_revert', 'interleave_sequence',
        'current_shard_id', 'idgen_set_shard',
        -- For pg_dump and snowflake_revert(). They tell no more than the next ID would.
        '_idgen_registration', '_idgen_ceiling_of', '_idgen_pooled_layout',
        '_idgen_overflow_ceiling',
        -- These run with their caller's own rights.
        '_idgen_check_owner', '_idgen_live_column', '_idgen_new_sequence', '_idgen_grant_usage',
        '_idgen_run', '_idgen_base_type', '_idgen_type_limit', '_idgen_check_wide',
        '_idgen_default_call', '_idgen_tree', '_idgen_uncast', '_idgen_argument',
        '_idgen_text_in', '_idgen_bytes_in', '_idgen_leave_replica_role',
        '_idgen_is_distributed', '_idgen_check_undistributed', '_idgen_way_out_of_citus',
        '_idgen_dump_rows', '_idgen_exchange', '_idgen_confirm') THEN 'PUBLIC'
    -- The plan and what it shares with snowflake_adopt() only read, with their caller's rights.
    WHEN starts_with(function.proname, '_idgen_plan_') OR function.proname IN (
        'idgen_migration_plan', '_idgen_value_of', '_idgen_holders', '_idgen_bounds_take',
        '_idgen_own_obstacles', '_idgen_table_obstacles', '_idgen_topmost', '_idgen_obstacles',
        '_idgen_check_room', '_idgen_is_other_generator', '_idgen_layout_default',
        '_idgen_number_in', '_idgen_name_of', '_idgen_installed',
        '_idgen_generator_of') THEN 'PUBLIC'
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
    relation pg_class;
    role text;
BEGIN
    FOR relation IN SELECT * FROM pg_class WHERE oid = ANY (members) LOOP
        PERFORM @extschema@._idgen_revoke_all(relation.oid::regclass);
        role := CASE
            WHEN starts_with(relation.relname, 'idgen_') THEN 'pg_monitor'
            WHEN relation.relname IN ('ceiling', 'generators', '_idgen_generators') THEN 'PUBLIC'
            ELSE 'pg_database_owner' END;  -- for pg_dump
        EXECUTE format('GRANT SELECT ON %s TO %s', relation.oid::regclass, role);
        -- It allows nothing on a view. But GRANT ... ON ALL TABLES IN SCHEMA fails, where it would
        -- otherwise warn, for a role that has no privilege at all on one of them.
        IF relation.relkind = 'v' THEN
            EXECUTE format('GRANT REFERENCES ON %s TO PUBLIC', relation.oid::regclass);
        END IF;
    END LOOP;
END
$$;

-- The database's owner can restore a dump, which creates the counters' sequences. Others cannot
-- even name what is in the schema: any role that can, can queue for a lock that stops all IDs.
GRANT USAGE, CREATE ON SCHEMA _idgen TO pg_database_owner;
GRANT INSERT ON _idgen.dump, @extschema@._idgen_generators, @extschema@._idgen_counters,
    @extschema@._idgen_ledger, @extschema@._idgen_leases TO pg_database_owner;
