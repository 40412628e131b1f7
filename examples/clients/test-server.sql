LOAD 'idgen';
ALTER SYSTEM SET idgen.shard_id = 0;
SELECT pg_reload_conf();
