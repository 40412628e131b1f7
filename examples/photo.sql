CREATE EXTENSION idgen;
SELECT idgen_set_shard(5);  -- a number that no other database of yours has; one under 32 fits every preset layout
CREATE TABLE photo (id bigint PRIMARY KEY DEFAULT snowflake_next());
INSERT INTO photo DEFAULT VALUES
RETURNING id, shard_id_of(id), timestamp_of(id), prefixed_id('photo', id);
