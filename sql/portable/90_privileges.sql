-- Who may use what. What is not granted here, the database's owner grants on purpose.

-- The role that may call a function of ours from the start; NULL if there is none.
CREATE OR REPLACE FUNCTION @extschema@._idgen_default_caller(function pg_proc) RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN CASE
    -- Choosing a shard takes a grant.
    WHEN starts_with(function.proname, 'snowflake_next') AND 'shard_id' = ANY (function.proargnames)
        THEN NULL
    WHEN function.proname IN (
        'snowflake_advance', 'snowflake_rewind', 'idgen_catch_up', '_idgen_issue') THEN NULL
    WHEN function.proname = '_idgen_store_shard' THEN 'pg_database_owner'
    WHEN function.proname = 'idgen_check' THEN 'pg_monitor'
    -- The other internal ones run with their caller's rights, or only read.
    ELSE 'PUBLIC'
END;

SELECT @extschema@._idgen_revoke_all(oid::regclass) FROM pg_class
WHERE relnamespace = '_idgen'::regnamespace
  AND oid <> ALL (current_setting('idgen_script.earlier_members')::oid[]);
