-- The native edition's functions that issue snowflakes and manage their generators.

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next() RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_next';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next(shard_id bigint) RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_next';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next_as(layout text) RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_next_as';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next_as(layout text, shard_id bigint)
    RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_next_as';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next_for(shard_id bigint) RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_next_for';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next_for(shard_id bigint, layout text)
    RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_next_for';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_nextval(seq regclass) RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_nextval';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_nextval(seq regclass, shard_id bigint)
    RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_nextval';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_register(
    seq regclass, layout text DEFAULT 'idgen', shard_id bigint DEFAULT NULL)
    RETURNS void
    LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'idgen_snowflake_register';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_advance(past bigint) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_snowflake_advance';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_advance(past bigint, seq regclass) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_snowflake_advance';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_advance_as(layout text, past bigint) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_snowflake_advance_as';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_rewind() RETURNS timestamptz
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_snowflake_rewind';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_rewind(seq regclass) RETURNS timestamptz
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_snowflake_rewind';

CREATE OR REPLACE FUNCTION @extschema@.idgen_set_shard(shard_id bigint) RETURNS void
    LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'idgen_set_shard';
