-- The hash functions of the operator class in state/shard_ops.sql.

CREATE OR REPLACE FUNCTION @helpers@._idgen_shard_hash(id bigint, seed bigint) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_shard_hash_bigint';
GRANT EXECUTE ON FUNCTION @helpers@._idgen_shard_hash(bigint, bigint) TO PUBLIC;

CREATE OR REPLACE FUNCTION @helpers@._idgen_shard_hash(id int, seed bigint) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_shard_hash_int';
GRANT EXECUTE ON FUNCTION @helpers@._idgen_shard_hash(int, bigint) TO PUBLIC;

CREATE OR REPLACE FUNCTION @helpers@._idgen_shard_hash(id smallint, seed bigint) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_shard_hash_smallint';
GRANT EXECUTE ON FUNCTION @helpers@._idgen_shard_hash(smallint, bigint) TO PUBLIC;
