-- A router for postgres_fdw. It holds no rows, and issues the IDs under a number of its own.
\ir route.sql

-- The keys are on the servers: a table with foreign partitions can have none.
CREATE TABLE account (shard int, id bigint, name text) PARTITION BY RANGE (shard);
CREATE TABLE photo (shard int, id bigint, owner_id bigint, caption text) PARTITION BY RANGE (shard);
