-- Returns whether ALTER DATABASE or ALTER ROLE has stored the number @shard@ for this database.
-- This also runs on other nodes, under a search_path that is not ours.
SELECT EXISTS (
    SELECT FROM pg_catalog.pg_db_role_setting
    LEFT JOIN pg_catalog.pg_database d ON d.oid OPERATOR(pg_catalog.=) setdatabase
    WHERE 'idgen.shard_id=@shard@' OPERATOR(pg_catalog.=) ANY (setconfig)
      AND (datname IS NULL OR datname OPERATOR(pg_catalog.=) pg_catalog.current_database())
) AS is_stored
