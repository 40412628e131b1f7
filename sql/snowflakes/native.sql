-- The native edition's functions that issue snowflakes and manage their generators.

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next() RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_next';
COMMENT ON FUNCTION @extschema@.snowflake_next() IS
    'The next snowflake for this database''s shard';
GRANT EXECUTE ON FUNCTION @extschema@.snowflake_next() TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next(shard_id bigint) RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_next';
COMMENT ON FUNCTION @extschema@.snowflake_next(bigint) IS
    'The next snowflake for another of this database''s shards';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next_as(layout text) RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_next_as';
COMMENT ON FUNCTION @extschema@.snowflake_next_as(text) IS
    'The next snowflake in a given layout, for this database''s shard';
GRANT EXECUTE ON FUNCTION @extschema@.snowflake_next_as(text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next_as(layout text, shard_id bigint)
    RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_next_as';
COMMENT ON FUNCTION @extschema@.snowflake_next_as(text, bigint) IS
    'The next snowflake in a given layout, for another of this database''s shards';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next_for(shard_id bigint) RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_next_for';
COMMENT ON FUNCTION @extschema@.snowflake_next_for(bigint) IS
    'The next routed snowflake for a logical shard, which any database may issue';
GRANT EXECUTE ON FUNCTION @extschema@.snowflake_next_for(bigint) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next_for(shard_id bigint, layout text)
    RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_next_for';
COMMENT ON FUNCTION @extschema@.snowflake_next_for(bigint, text) IS
    'The next snowflake for a logical shard, in a given layout that has a node';
GRANT EXECUTE ON FUNCTION @extschema@.snowflake_next_for(bigint, text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_nextval(seq regclass) RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_nextval';
COMMENT ON FUNCTION @extschema@.snowflake_nextval(regclass) IS
    'The next snowflake from a named generator';
GRANT EXECUTE ON FUNCTION @extschema@.snowflake_nextval(regclass) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_nextval(seq regclass, shard_id bigint)
    RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_nextval';
COMMENT ON FUNCTION @extschema@.snowflake_nextval(regclass, bigint) IS
    'The next snowflake from a named generator, for a given shard';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_register(
    seq regclass, layout text DEFAULT 'idgen', shard_id bigint DEFAULT NULL)
    RETURNS void
    LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'idgen_snowflake_register';
COMMENT ON FUNCTION @extschema@.snowflake_register(regclass, text, bigint) IS
    'Makes a sequence a named generator';
GRANT EXECUTE ON FUNCTION @extschema@.snowflake_register(regclass, text, bigint) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_advance(past bigint) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_snowflake_advance';
COMMENT ON FUNCTION @extschema@.snowflake_advance(bigint) IS
    'Makes every later snowflake_next() higher than a given ID';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_advance(past bigint, seq regclass) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_snowflake_advance';
COMMENT ON FUNCTION @extschema@.snowflake_advance(bigint, regclass) IS
    'Makes every later ID of a named generator higher than a given one';
GRANT EXECUTE ON FUNCTION @extschema@.snowflake_advance(bigint, regclass) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_rewind() RETURNS timestamptz
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_snowflake_rewind';
COMMENT ON FUNCTION @extschema@.snowflake_rewind() IS
    'Lowers the ceilings of snowflake_next() and snowflake_next_as() to now; IDs can repeat';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_rewind(seq regclass) RETURNS timestamptz
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_snowflake_rewind';
COMMENT ON FUNCTION @extschema@.snowflake_rewind(regclass) IS
    'Lowers a named generator''s ceiling to now, after a clock leapt forward; IDs can repeat';
GRANT EXECUTE ON FUNCTION @extschema@.snowflake_rewind(regclass) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.idgen_set_shard(shard_id bigint) RETURNS void
    LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'idgen_set_shard';
COMMENT ON FUNCTION @extschema@.idgen_set_shard(bigint) IS
    'Sets this database''s shard, for this connection and all later ones; NULL unsets it';
GRANT EXECUTE ON FUNCTION @extschema@.idgen_set_shard(bigint) TO PUBLIC;
