-- Returns the other databases of this server that are set to shard $1. It returns their OIDs,
-- because a name may be in any encoding.
SELECT setdatabase AS database FROM pg_db_role_setting
WHERE setrole = 0 AND 'idgen.shard_id=' || $1 = ANY (setconfig) AND setdatabase NOT IN (0, $2)
