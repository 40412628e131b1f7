-- The native edition's NanoIDs, base 62, prefixed IDs and short codes. The default alphabets are
-- id_alphabet('url') and id_alphabet('base62').

CREATE OR REPLACE FUNCTION @extschema@.nanoid(len int DEFAULT 21,
    alphabet text DEFAULT '-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz')
    RETURNS text
    LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_nanoid';
COMMENT ON FUNCTION @extschema@.nanoid(int, text) IS
    'Uniformly random text';
GRANT EXECUTE ON FUNCTION @extschema@.nanoid(int, text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.id_alphabet(name text) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_id_alphabet';
COMMENT ON FUNCTION @extschema@.id_alphabet(text) IS
    'The characters of url, base62, base58, base36, crockford32, hex or digits';
GRANT EXECUTE ON FUNCTION @extschema@.id_alphabet(text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.nanoid_collision_probability(
    ids float8, len int DEFAULT 21,
    alphabet text DEFAULT '-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz')
    RETURNS float8
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
    AS 'MODULE_PATHNAME', 'idgen_nanoid_collision_probability';
COMMENT ON FUNCTION @extschema@.nanoid_collision_probability(float8, int, text) IS
    'The chance that any two of this many NanoIDs are equal';
GRANT EXECUTE ON FUNCTION @extschema@.nanoid_collision_probability(float8, int, text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.nanoid_length_needed(ids float8, probability float8,
    alphabet text DEFAULT '-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz')
    RETURNS int
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_nanoid_length_needed';
COMMENT ON FUNCTION @extschema@.nanoid_length_needed(float8, float8, text) IS
    'The shortest NanoID whose chance of a collision stays within a budget';
GRANT EXECUTE ON FUNCTION @extschema@.nanoid_length_needed(float8, float8, text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.base62_encode(n bigint, width int DEFAULT 0) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_base62_encode';
COMMENT ON FUNCTION @extschema@.base62_encode(bigint, int) IS
    'A number in base 62, padded to a width';
GRANT EXECUTE ON FUNCTION @extschema@.base62_encode(bigint, int) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.base62_decode(code text) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_base62_decode';
COMMENT ON FUNCTION @extschema@.base62_decode(text) IS
    'The number that base 62 text stands for';
GRANT EXECUTE ON FUNCTION @extschema@.base62_decode(text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.prefixed_id(prefix text, id bigint) RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_prefixed_id';
COMMENT ON FUNCTION @extschema@.prefixed_id(text, bigint) IS
    'A bigint key as text with a prefix, for URLs and JSON';
GRANT EXECUTE ON FUNCTION @extschema@.prefixed_id(text, bigint) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.prefixed_id_decode(prefix text, id text) RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_prefixed_id_decode';
COMMENT ON FUNCTION @extschema@.prefixed_id_decode(text, text) IS
    'The key in a prefixed ID; NULL unless it is exactly one with this prefix';
GRANT EXECUTE ON FUNCTION @extschema@.prefixed_id_decode(text, text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.short_code(n bigint, key bytea, len int DEFAULT 7,
    alphabet text DEFAULT '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz')
    RETURNS text
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_short_code';
COMMENT ON FUNCTION @extschema@.short_code(bigint, bytea, int, text) IS
    'A number enciphered with FF1 into a code that no other number has';
GRANT EXECUTE ON FUNCTION @extschema@.short_code(bigint, bytea, int, text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.short_code_decode(code text, key bytea,
    alphabet text DEFAULT '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz')
    RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_short_code_decode';
COMMENT ON FUNCTION @extschema@.short_code_decode(text, bytea, text) IS
    'The number that a short code stands for';
GRANT EXECUTE ON FUNCTION @extschema@.short_code_decode(text, bytea, text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.short_code_decode(code text, key bytea, len int,
    alphabet text DEFAULT '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz')
    RETURNS bigint
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
    AS 'MODULE_PATHNAME', 'idgen_short_code_decode_exactly';
COMMENT ON FUNCTION @extschema@.short_code_decode(text, bytea, int, text) IS
    'The number that a short code stands for; refuses a code of another length';
GRANT EXECUTE ON FUNCTION @extschema@.short_code_decode(text, bytea, int, text) TO PUBLIC;
