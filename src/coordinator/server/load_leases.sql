-- The entries of namespace $1 that are holder $2's or for the shards $3; all of them if $3 is NULL.
SELECT * FROM @state@.leases
WHERE namespace = $1 AND (holder = $2 OR $3 IS NULL OR shard_id = ANY ($3))
