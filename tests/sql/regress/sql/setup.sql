-- The other scripts expect shard 5.
SELECT current_database() AS database \gset
ALTER DATABASE :"database" SET idgen.shard_id = 5;
