-- One of everything that 0.2.0 added to what a user could store, or build on.
SELECT idgen_set_shard(5);

-- Two more layouts than have a sequence of their own.
CREATE TABLE many_layouts (
    js bigint DEFAULT snowflake_next_as('js53'),
    chosen bigint DEFAULT snowflake_next_as('sonyflake_v1', 300),
    no_shard bigint DEFAULT snowflake_next_as('mastodon'));
SELECT format('ALTER TABLE many_layouts ADD epoch_%1$s bigint DEFAULT snowflake_next_as(%2$L)',
              year, 'twitter, epoch=' || year || '-01-01')
FROM generate_series(2001, 2015) AS year \gexec
INSERT INTO many_layouts SELECT FROM generate_series(1, 3);

CREATE TABLE by_shard (id bigint PRIMARY KEY DEFAULT snowflake_next()) PARTITION BY HASH (id snowflake_shard_ops);
CREATE TABLE even_shards PARTITION OF by_shard FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE odd_shards PARTITION OF by_shard FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO by_shard VALUES (snowflake_next(4)), (snowflake_next(7)), (DEFAULT);

CREATE VIEW inspected AS SELECT i.* FROM photo, id_inspect(id::text) AS i
WHERE uuidv7_between(trace, '2025-01-01', 'infinity') AND ulid_between(uuid_to_ulid(trace), '2025-01-01', 'infinity');
CREATE VIEW described AS SELECT * FROM snowflake_layout('sonyflake_v2');
CREATE VIEW to_do AS SELECT * FROM idgen_migration_plan(online => true), idgen_catch_up(dry_run => true), idgen_version();

GRANT EXECUTE ON FUNCTION snowflake_next_as(text, bigint), idgen_catch_up(boolean) TO app;
REVOKE EXECUTE ON FUNCTION short_code_decode(text, bytea, int, text) FROM PUBLIC;
