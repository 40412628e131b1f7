-- The comments on the functions that each edition writes in its own way.

COMMENT ON FUNCTION @extschema@.snowflake_next() IS
    'The next snowflake for this database''s shard';
COMMENT ON FUNCTION @extschema@.snowflake_next(bigint) IS
    'The next snowflake for another of this database''s shards';
COMMENT ON FUNCTION @extschema@.snowflake_next_as(text) IS
    'The next snowflake in a given layout, for this database''s shard';
COMMENT ON FUNCTION @extschema@.snowflake_next_as(text, bigint) IS
    'The next snowflake in a given layout, for another of this database''s shards';
COMMENT ON FUNCTION @extschema@.snowflake_advance(bigint) IS
    'Makes every later snowflake_next() higher than a given ID';
COMMENT ON FUNCTION @extschema@.snowflake_rewind() IS
    'Lowers the ceilings of snowflake_next() and snowflake_next_as() to now; IDs can repeat';
COMMENT ON FUNCTION @extschema@.idgen_set_shard(bigint) IS
    'Sets this database''s shard, for this connection and all later ones; NULL unsets it';
COMMENT ON FUNCTION @extschema@.shard_id_of(bigint) IS
    'The shard in a snowflake';
COMMENT ON FUNCTION @extschema@.shard_id_of(bigint, text) IS
    'The shard in a snowflake of a given layout';
COMMENT ON FUNCTION @extschema@.sequence_of(bigint) IS
    'The counter in a snowflake';
COMMENT ON FUNCTION @extschema@.sequence_of(bigint, text) IS
    'The counter in a snowflake of a given layout';
COMMENT ON FUNCTION @extschema@.timestamp_of(bigint) IS
    'The time in a snowflake';
COMMENT ON FUNCTION @extschema@.timestamp_of(bigint, text) IS
    'The time in a snowflake of a given layout';
COMMENT ON FUNCTION @extschema@.timestamp_of(uuid) IS
    'The time in a UUID of version 1, 6 or 7; NULL for the others';
COMMENT ON FUNCTION @extschema@.timestamp_of(text) IS
    'The time in a decimal snowflake, a UUID, a ULID or a TypeID';
COMMENT ON FUNCTION @extschema@.id_inspect(text, text) IS
    'What kind of ID a text is, and what it holds';
COMMENT ON FUNCTION @extschema@.snowflake_make(timestamptz, bigint, bigint) IS
    'The snowflake with these fields';
COMMENT ON FUNCTION @extschema@.snowflake_make(timestamptz, bigint, bigint, text) IS
    'The snowflake with these fields, in a given layout';
COMMENT ON FUNCTION @extschema@.snowflake_min(timestamptz) IS
    'The lowest snowflake of the millisecond that holds a time';
COMMENT ON FUNCTION @extschema@.snowflake_min(timestamptz, text) IS
    'The lowest snowflake of the time unit that holds a time, in a given layout';
COMMENT ON FUNCTION @extschema@.uuidv7_min(timestamptz) IS
    'The lowest UUIDv7 of the millisecond that holds a time';
COMMENT ON FUNCTION @extschema@.ulid_min(timestamptz) IS
    'The lowest ULID of the millisecond that holds a time';
COMMENT ON FUNCTION @extschema@.snowflake_layout(text) IS
    'What a layout is and can hold';
COMMENT ON FUNCTION @extschema@.uuidv7() IS
    'A UUIDv7, above all before it on this server';
COMMENT ON FUNCTION @extschema@.idgen_uuidv7() IS
    'uuidv7(), under a name that no built-in function takes';
COMMENT ON FUNCTION @extschema@.uuidv4() IS
    'A random UUID';
COMMENT ON FUNCTION @extschema@.idgen_uuidv4() IS
    'uuidv4(), under a name that no built-in function takes';
COMMENT ON FUNCTION @extschema@.uuidv7_at(timestamptz) IS
    'A random UUIDv7 at a given time';
COMMENT ON FUNCTION @extschema@.ulid() IS
    'A UUIDv7 written as a ULID';
COMMENT ON FUNCTION @extschema@.ulid_at(timestamptz) IS
    'A random ULID at a given time';
COMMENT ON FUNCTION @extschema@.ulid_to_uuid(text) IS
    'A ULID as a uuid';
COMMENT ON FUNCTION @extschema@.uuid_to_ulid(uuid) IS
    'A uuid as a ULID';
COMMENT ON FUNCTION @extschema@.typeid(text) IS
    'A UUIDv7 written as a TypeID';
COMMENT ON FUNCTION @extschema@.typeid_to_uuid(text) IS
    'The uuid in a TypeID';
COMMENT ON FUNCTION @extschema@.typeid_prefix(text) IS
    'The prefix of a TypeID';
COMMENT ON FUNCTION @extschema@.uuid_to_typeid(text, uuid) IS
    'A uuid as a TypeID';
COMMENT ON FUNCTION @extschema@.nanoid(int, text) IS
    'Uniformly random text';
COMMENT ON FUNCTION @extschema@.id_alphabet(text) IS
    'The characters of url, base62, base58, base36, crockford32, hex or digits';
COMMENT ON FUNCTION @extschema@.nanoid_collision_probability(float8, int, text) IS
    'The chance that any two of this many NanoIDs are equal';
COMMENT ON FUNCTION @extschema@.nanoid_length_needed(float8, float8, text) IS
    'The shortest NanoID whose chance of a collision stays within a budget';
COMMENT ON FUNCTION @extschema@.base62_encode(bigint, int) IS
    'A number in base 62, padded to a width';
COMMENT ON FUNCTION @extschema@.base62_decode(text) IS
    'The number that base 62 text stands for';
COMMENT ON FUNCTION @extschema@.idgen_check() IS
    'What is wrong or about to be; no rows when all is well';
COMMENT ON FUNCTION @extschema@.idgen_version() IS 'The release of idgen that is running';
COMMENT ON FUNCTION @extschema@.idgen_catch_up(boolean) IS
    'Advances each generator and counter above the values in the columns that use it';
COMMENT ON FUNCTION @extschema@.current_shard_id() IS
    'The shard that snowflake_next() uses; NULL if there is none';
