-- Returns a row for each place that sets idgen.shard_id for every database of this server.
SELECT FROM pg_file_settings WHERE lower(name COLLATE "C") = 'idgen.shard_id'
UNION ALL
SELECT FROM pg_db_role_setting, unnest(setconfig) AS item
WHERE (setdatabase, setrole) = (0, 0) AND starts_with(lower(item COLLATE "C"), 'idgen.shard_id=')
UNION ALL
SELECT FROM pg_settings WHERE name = 'idgen.shard_id' AND source = 'command line'
