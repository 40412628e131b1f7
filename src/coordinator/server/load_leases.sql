-- The entries of namespace $1 that are holder $2's, for the shards $3, or of one of the runs $4;
-- all of them if $3 is NULL.
SELECT * FROM _idgen.leases
WHERE namespace = $1 AND (holder = $2 OR $3 IS NULL OR shard_id = ANY ($3) OR run = ANY ($4))
