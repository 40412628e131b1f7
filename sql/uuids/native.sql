-- The native edition's UUIDs, ULIDs and TypeIDs. On PostgreSQL 18, an unqualified uuidv7() or
-- uuidv4() resolves to the built-in function.

CREATE OR REPLACE FUNCTION @extschema@.uuidv7() RETURNS uuid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuidv7';
COMMENT ON FUNCTION @extschema@.uuidv7() IS
    'A UUID of version 7, which sorts by its time';
GRANT EXECUTE ON FUNCTION @extschema@.uuidv7() TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.idgen_uuidv7() RETURNS uuid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuidv7';
COMMENT ON FUNCTION @extschema@.idgen_uuidv7() IS
    'uuidv7(), under a name that no built-in function takes';
GRANT EXECUTE ON FUNCTION @extschema@.idgen_uuidv7() TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.uuidv4() RETURNS uuid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuidv4';
COMMENT ON FUNCTION @extschema@.uuidv4() IS
    'A random UUID';
GRANT EXECUTE ON FUNCTION @extschema@.uuidv4() TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.idgen_uuidv4() RETURNS uuid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuidv4';
COMMENT ON FUNCTION @extschema@.idgen_uuidv4() IS
    'uuidv4(), under a name that no built-in function takes';
GRANT EXECUTE ON FUNCTION @extschema@.idgen_uuidv4() TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.uuidv7_at(ts timestamptz) RETURNS uuid
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuidv7_at';
COMMENT ON FUNCTION @extschema@.uuidv7_at(timestamptz) IS
    'A random UUIDv7 at a given time';
GRANT EXECUTE ON FUNCTION @extschema@.uuidv7_at(timestamptz) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.ulid() RETURNS text
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_ulid';
COMMENT ON FUNCTION @extschema@.ulid() IS
    'A UUIDv7 written as a ULID';
GRANT EXECUTE ON FUNCTION @extschema@.ulid() TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.ulid_at(ts timestamptz) RETURNS text
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_ulid_at';
COMMENT ON FUNCTION @extschema@.ulid_at(timestamptz) IS
    'A random ULID at a given time';
GRANT EXECUTE ON FUNCTION @extschema@.ulid_at(timestamptz) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.ulid_to_uuid(ulid text) RETURNS uuid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_ulid_to_uuid';
COMMENT ON FUNCTION @extschema@.ulid_to_uuid(text) IS
    'A ULID as a uuid';
GRANT EXECUTE ON FUNCTION @extschema@.ulid_to_uuid(text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.uuid_to_ulid(id uuid) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuid_to_ulid';
COMMENT ON FUNCTION @extschema@.uuid_to_ulid(uuid) IS
    'A uuid as a ULID';
GRANT EXECUTE ON FUNCTION @extschema@.uuid_to_ulid(uuid) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.typeid(prefix text) RETURNS text
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_typeid';
COMMENT ON FUNCTION @extschema@.typeid(text) IS
    'A UUIDv7 written as a TypeID';
GRANT EXECUTE ON FUNCTION @extschema@.typeid(text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.typeid_to_uuid(typeid text) RETURNS uuid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_typeid_to_uuid';
COMMENT ON FUNCTION @extschema@.typeid_to_uuid(text) IS
    'The uuid in a TypeID';
GRANT EXECUTE ON FUNCTION @extschema@.typeid_to_uuid(text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.typeid_prefix(typeid text) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_typeid_prefix';
COMMENT ON FUNCTION @extschema@.typeid_prefix(text) IS
    'The prefix of a TypeID';
GRANT EXECUTE ON FUNCTION @extschema@.typeid_prefix(text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.uuid_to_typeid(prefix text, id uuid) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_uuid_to_typeid';
COMMENT ON FUNCTION @extschema@.uuid_to_typeid(text, uuid) IS
    'A uuid as a TypeID';
GRANT EXECUTE ON FUNCTION @extschema@.uuid_to_typeid(text, uuid) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.typeid_decode(prefix text, id text) RETURNS uuid
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_typeid_decode';
COMMENT ON FUNCTION @extschema@.typeid_decode(text, text) IS
    'The uuid in a TypeID; NULL unless it is exactly one with this prefix';
GRANT EXECUTE ON FUNCTION @extschema@.typeid_decode(text, text) TO PUBLIC;
