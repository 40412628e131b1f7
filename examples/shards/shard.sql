-- One logical shard: a database with a number of its own. psql sets :shard.
\set database shard_ :shard
CREATE DATABASE :database;
\connect :database
CREATE EXTENSION idgen;
SELECT idgen_set_shard(:shard) \gset

-- The keys live here: a table of foreign partitions can have none.
CREATE TABLE account (
    id   bigint PRIMARY KEY DEFAULT snowflake_next() CHECK (shard_id_of(id) = :shard),
    name text NOT NULL UNIQUE
);
CREATE TABLE photo (
    id       bigint PRIMARY KEY DEFAULT snowflake_next() CHECK (shard_id_of(id) = :shard),
    owner_id bigint NOT NULL REFERENCES account,
    caption  text NOT NULL
);

-- An insert through postgres_fdw sends every column, and so skips the defaults above. The router
-- reads an ID from this view first.
CREATE VIEW next_id AS SELECT current_shard_id() AS shard, snowflake_next() AS id;
