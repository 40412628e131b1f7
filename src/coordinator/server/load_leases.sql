-- Returns the entries of namespace $1 that have the holder $2, one of the shards $3, or one of the
-- runs $4. Returns all of them if $3 is NULL.
SELECT row_to_json(leases)::text AS json FROM _idgen.leases
WHERE namespace = $1 AND (holder = $2 OR $3 IS NULL OR shard_id = ANY ($3) OR run = ANY ($4))
