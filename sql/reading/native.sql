-- The native edition's functions that read an ID's fields, build a snowflake from its fields, and
-- give the lowest ID for a time.

CREATE OR REPLACE FUNCTION @extschema@.shard_id_of(id bigint) RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_shard_id_of';

CREATE OR REPLACE FUNCTION @extschema@.shard_id_of(id bigint, layout text) RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_shard_id_of';

CREATE OR REPLACE FUNCTION @extschema@.node_of(id bigint) RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_node_of';

CREATE OR REPLACE FUNCTION @extschema@.node_of(id bigint, layout text) RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_node_of';

CREATE OR REPLACE FUNCTION @extschema@.sequence_of(id bigint) RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_sequence_of';

CREATE OR REPLACE FUNCTION @extschema@.sequence_of(id bigint, layout text) RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_sequence_of';

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id bigint) RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE SUPPORT @helpers@._idgen_timestamp_support
    AS 'MODULE_PATHNAME', 'idgen_timestamp_of_unnamed';

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id bigint, layout text) RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE SUPPORT @helpers@._idgen_timestamp_support
    AS 'MODULE_PATHNAME', 'idgen_timestamp_of_bigint';

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id uuid) RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_timestamp_of_uuid';

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id text) RETURNS timestamptz
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_timestamp_of_text';

CREATE OR REPLACE FUNCTION @extschema@.id_inspect(id text, INOUT format text DEFAULT NULL,
    OUT created_at timestamptz, OUT shard_id int, OUT sequence int, OUT as_uuid uuid,
    OUT prefix text)
    LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_id_inspect';

CREATE OR REPLACE FUNCTION @extschema@.id_is_valid(id text, format text) RETURNS boolean
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_id_is_valid';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_make(
    ts timestamptz, shard_id bigint, sequence bigint)
    RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_make';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_make(
    ts timestamptz, shard_id bigint, sequence bigint, layout text)
    RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_make';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_min(ts timestamptz) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_min';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_min(ts timestamptz, layout text) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_min';

CREATE OR REPLACE FUNCTION @extschema@.uuidv7_min(ts timestamptz) RETURNS uuid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuidv7_min';

CREATE OR REPLACE FUNCTION @extschema@.ulid_min(ts timestamptz) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_ulid_min';

-- Returns ulid_min() as a uuid. Unlike uuidv7_min() it sets no version bits, so it bounds ULIDs.
CREATE OR REPLACE FUNCTION @helpers@._idgen_uuid_floor(ts timestamptz) RETURNS uuid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuid_floor';
GRANT EXECUTE ON FUNCTION @helpers@._idgen_uuid_floor(timestamptz) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_layout(layout text DEFAULT 'idgen',
    OUT spec text, OUT epoch timestamptz, OUT unit interval, OUT time_bits int, OUT shard_bits int,
    OUT sequence_bits int, OUT ids_per_second bigint, OUT ends_at timestamptz,
    OUT javascript_safe boolean)
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_layout';
