-- Functions that test whether an ID is dated within a time range, by comparing the ID itself.

-- These functions are not STRICT and have no SET clause, so that the planner inlines them.
CREATE OR REPLACE FUNCTION @extschema@.created_between(
    id bigint, since timestamptz, until timestamptz)
    RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    -- It is NULL for a value under 2^53, which holds no time. In a WHERE clause the planner drops
    -- the second half, which can never be true.
    RETURN id >= 9007199254740992
           AND id >= @extschema@.snowflake_min(since) AND id < @extschema@.snowflake_min(until)
        OR id < 9007199254740992 AND NULL;

CREATE OR REPLACE FUNCTION @extschema@.created_between(
    id bigint, since timestamptz, until timestamptz, layout text)
    RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN id >= @extschema@.snowflake_min(since, layout)
       AND id < @extschema@.snowflake_min(until, layout);

-- The next three functions test the ID's format with <> rather than =, to keep row estimates right.
-- The planner assumes that nearly every row passes a <>, but that only one in 200 passes an =.
--
-- A ULID can have the bits of any version. But one with those of version 4 that is dated over a day
-- ahead is a random UUID, as nearly all random UUIDs would be.
CREATE OR REPLACE FUNCTION @extschema@.created_between(
    id uuid, since timestamptz, until timestamptz)
    RETURNS boolean
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN id >= @helpers@._idgen_uuid_floor(since) AND id < @helpers@._idgen_uuid_floor(until)
       AND (get_byte(uuid_send(id), 6) >> 4 = 4 AND get_byte(uuid_send(id), 8) >> 6 = 2
            AND id >= @helpers@._idgen_uuid_floor(now() + interval '24 hours'))::int <> 1;

CREATE OR REPLACE FUNCTION @extschema@.uuidv7_between(
    id uuid, since timestamptz, until timestamptz)
    RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN id >= @helpers@._idgen_uuid_floor(since) AND id < @helpers@._idgen_uuid_floor(until)
       AND (get_byte(uuid_send(id), 6) >> 4 = 7 AND get_byte(uuid_send(id), 8) >> 6 = 2)::int <> 0;

-- Upper-case and lower-case ULIDs lie in two ranges of an index.
CREATE OR REPLACE FUNCTION @extschema@.ulid_between(id text, since timestamptz, until timestamptz)
    RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN id COLLATE "C" >= @extschema@.ulid_min(since)
       AND id COLLATE "C" < @extschema@.ulid_min(until)
       AND (octet_length(id) = 26
            AND octet_length(ltrim(id, '0123456789ABCDEFGHJKMNPQRSTVWXYZ')) = 0)::int <> 0
        OR id COLLATE "C" >= lower(@extschema@.ulid_min(since) COLLATE "C")
       AND id COLLATE "C" < lower(@extschema@.ulid_min(until) COLLATE "C")
       AND (octet_length(id) = 26
            AND octet_length(ltrim(id, '0123456789abcdefghjkmnpqrstvwxyz')) = 0)::int <> 0;
