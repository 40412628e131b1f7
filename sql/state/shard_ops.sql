-- The operator class that hash-partitions a table by the shard in an ID.
--
-- Partitioning uses only support function 2. Function 1 is PostgreSQL's own, since the planner may
-- take the hash function for a join or a grouping from any family that has the operator.
CREATE OPERATOR CLASS @extschema@.snowflake_shard_ops FOR TYPE bigint USING hash AS
    OPERATOR 1 =,
    FUNCTION 1 hashint8(bigint),
    FUNCTION 2 @helpers@._idgen_shard_hash(bigint, bigint);
COMMENT ON OPERATOR CLASS @extschema@.snowflake_shard_ops USING hash IS
    'Puts a snowflake in the hash partition whose remainder is its shard';

-- These allow partition pruning with a parameter or a literal of a narrower type.
ALTER OPERATOR FAMILY @extschema@.snowflake_shard_ops USING hash ADD
    OPERATOR 1 = (bigint, int),
    OPERATOR 1 = (bigint, smallint),
    OPERATOR 1 = (int, bigint),
    OPERATOR 1 = (int, int),
    OPERATOR 1 = (int, smallint),
    OPERATOR 1 = (smallint, bigint),
    OPERATOR 1 = (smallint, int),
    OPERATOR 1 = (smallint, smallint),
    FUNCTION 1 hashint4(int),
    FUNCTION 2 @helpers@._idgen_shard_hash(int, bigint),
    FUNCTION 1 hashint2(smallint),
    FUNCTION 2 @helpers@._idgen_shard_hash(smallint, bigint);
COMMENT ON OPERATOR FAMILY @extschema@.snowflake_shard_ops USING hash IS
    'The family of the operator class snowflake_shard_ops';
