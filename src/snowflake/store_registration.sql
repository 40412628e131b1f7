INSERT INTO _idgen.generators (seq, layout, shard_id) VALUES ($1, $2, $3)
ON CONFLICT (seq) DO UPDATE SET shard_id = excluded.shard_id
