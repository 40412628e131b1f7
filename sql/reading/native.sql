-- The native edition's functions that read an ID's fields, build a snowflake from its fields, and
-- give the lowest ID for a time.

CREATE OR REPLACE FUNCTION @extschema@.shard_id_of(id bigint) RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_shard_id_of';
COMMENT ON FUNCTION @extschema@.shard_id_of(bigint) IS
    'The shard in a snowflake';
GRANT EXECUTE ON FUNCTION @extschema@.shard_id_of(bigint) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.shard_id_of(id bigint, layout text) RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_shard_id_of';
COMMENT ON FUNCTION @extschema@.shard_id_of(bigint, text) IS
    'The shard in a snowflake of a given layout';
GRANT EXECUTE ON FUNCTION @extschema@.shard_id_of(bigint, text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.node_of(id bigint) RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_node_of';
COMMENT ON FUNCTION @extschema@.node_of(bigint) IS
    'The number of the database that issued a routed snowflake';
GRANT EXECUTE ON FUNCTION @extschema@.node_of(bigint) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.node_of(id bigint, layout text) RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_node_of';
COMMENT ON FUNCTION @extschema@.node_of(bigint, text) IS
    'The number of the database that issued a snowflake of a given layout';
GRANT EXECUTE ON FUNCTION @extschema@.node_of(bigint, text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.sequence_of(id bigint) RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_sequence_of';
COMMENT ON FUNCTION @extschema@.sequence_of(bigint) IS
    'The count in a snowflake';
GRANT EXECUTE ON FUNCTION @extschema@.sequence_of(bigint) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.sequence_of(id bigint, layout text) RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_sequence_of';
COMMENT ON FUNCTION @extschema@.sequence_of(bigint, text) IS
    'The count in a snowflake of a given layout';
GRANT EXECUTE ON FUNCTION @extschema@.sequence_of(bigint, text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id bigint) RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE SUPPORT @extschema@._idgen_timestamp_support
    AS 'MODULE_PATHNAME', 'idgen_timestamp_of_bigint';
COMMENT ON FUNCTION @extschema@.timestamp_of(bigint) IS
    'The time in a snowflake';
GRANT EXECUTE ON FUNCTION @extschema@.timestamp_of(bigint) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id bigint, layout text) RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE SUPPORT @extschema@._idgen_timestamp_support
    AS 'MODULE_PATHNAME', 'idgen_timestamp_of_bigint';
COMMENT ON FUNCTION @extschema@.timestamp_of(bigint, text) IS
    'The time in a snowflake of a given layout';
GRANT EXECUTE ON FUNCTION @extschema@.timestamp_of(bigint, text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id uuid) RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_timestamp_of_uuid';
COMMENT ON FUNCTION @extschema@.timestamp_of(uuid) IS
    'The time in a UUID of version 1, 6 or 7; NULL for the others';
GRANT EXECUTE ON FUNCTION @extschema@.timestamp_of(uuid) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id text) RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_timestamp_of_text';
COMMENT ON FUNCTION @extschema@.timestamp_of(text) IS
    'The time in a snowflake, a UUID, a ULID, a TypeID or a prefixed ID that is given as text';
GRANT EXECUTE ON FUNCTION @extschema@.timestamp_of(text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.id_inspect(id text, INOUT format text DEFAULT NULL,
    OUT created_at timestamptz, OUT shard_id int, OUT sequence int, OUT as_uuid uuid,
    OUT prefix text)
    LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_id_inspect';
COMMENT ON FUNCTION @extschema@.id_inspect(text, text) IS
    'What kind of ID a text is, and what it holds';
GRANT EXECUTE ON FUNCTION @extschema@.id_inspect(text, text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.id_is_valid(id text, format text) RETURNS boolean
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_id_is_valid';
COMMENT ON FUNCTION @extschema@.id_is_valid(text, text) IS
    'Whether text is exactly an ID of a format, with nothing around it';
GRANT EXECUTE ON FUNCTION @extschema@.id_is_valid(text, text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_make(
    ts timestamptz, shard_id bigint, sequence bigint)
    RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_make';
COMMENT ON FUNCTION @extschema@.snowflake_make(timestamptz, bigint, bigint) IS
    'The snowflake with these fields';
GRANT EXECUTE ON FUNCTION @extschema@.snowflake_make(timestamptz, bigint, bigint) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_make(
    ts timestamptz, shard_id bigint, sequence bigint, layout text)
    RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_make';
COMMENT ON FUNCTION @extschema@.snowflake_make(timestamptz, bigint, bigint, text) IS
    'The snowflake with these fields, in a given layout';
GRANT EXECUTE ON FUNCTION @extschema@.snowflake_make(timestamptz, bigint, bigint, text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_min(ts timestamptz) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_min';
COMMENT ON FUNCTION @extschema@.snowflake_min(timestamptz) IS
    'The lowest snowflake of the millisecond that holds a time';
GRANT EXECUTE ON FUNCTION @extschema@.snowflake_min(timestamptz) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_min(ts timestamptz, layout text) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_min';
COMMENT ON FUNCTION @extschema@.snowflake_min(timestamptz, text) IS
    'The lowest snowflake of the time unit that holds a time, in a given layout';
GRANT EXECUTE ON FUNCTION @extschema@.snowflake_min(timestamptz, text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.uuidv7_min(ts timestamptz) RETURNS uuid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuidv7_min';
COMMENT ON FUNCTION @extschema@.uuidv7_min(timestamptz) IS
    'The lowest UUIDv7 of the millisecond that holds a time';
GRANT EXECUTE ON FUNCTION @extschema@.uuidv7_min(timestamptz) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.ulid_min(ts timestamptz) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_ulid_min';
COMMENT ON FUNCTION @extschema@.ulid_min(timestamptz) IS
    'The lowest ULID of the millisecond that holds a time';
GRANT EXECUTE ON FUNCTION @extschema@.ulid_min(timestamptz) TO PUBLIC;

-- ulid_min() as a uuid. Unlike uuidv7_min() it sets no version bits, so it bounds ULIDs too.
CREATE OR REPLACE FUNCTION @extschema@._idgen_uuid_floor(ts timestamptz) RETURNS uuid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuid_floor';
GRANT EXECUTE ON FUNCTION @extschema@._idgen_uuid_floor(timestamptz) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_layout(layout text DEFAULT 'idgen',
    OUT spec text, OUT epoch timestamptz, OUT unit interval, OUT time_bits int, OUT shard_bits int,
    OUT sequence_bits int, OUT ids_per_second bigint, OUT ends_at timestamptz,
    OUT javascript_safe boolean)
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_layout';
COMMENT ON FUNCTION @extschema@.snowflake_layout(text) IS
    'What a layout is and can hold';
GRANT EXECUTE ON FUNCTION @extschema@.snowflake_layout(text) TO PUBLIC;
