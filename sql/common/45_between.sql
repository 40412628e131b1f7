-- Time ranges, as conditions on the ID.

-- Not STRICT and with no SET clause, so that the planner inlines them.
CREATE OR REPLACE FUNCTION @extschema@.created_between(
    id bigint, since timestamptz, until timestamptz)
    RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN id >= @extschema@.snowflake_min(since) AND id < @extschema@.snowflake_min(until);
COMMENT ON FUNCTION @extschema@.created_between(bigint, timestamptz, timestamptz) IS
    'Whether a snowflake is dated from one time up to another; uses an index on the ID';

CREATE OR REPLACE FUNCTION @extschema@.created_between(
    id bigint, since timestamptz, until timestamptz, layout text)
    RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN id >= @extschema@.snowflake_min(since, layout)
       AND id < @extschema@.snowflake_min(until, layout);
COMMENT ON FUNCTION @extschema@.created_between(bigint, timestamptz, timestamptz, text) IS
    'Whether a snowflake of a given layout is dated from one time up to another; uses an index';

CREATE OR REPLACE FUNCTION @extschema@.created_between(
    id uuid, since timestamptz, until timestamptz)
    RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN id >= @extschema@._idgen_uuid_floor(since) AND id < @extschema@._idgen_uuid_floor(until);
COMMENT ON FUNCTION @extschema@.created_between(uuid, timestamptz, timestamptz) IS
    'Whether a UUIDv7 or ULID is dated from one time up to another; uses an index on the ID';
