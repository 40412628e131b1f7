SET timezone = 'UTC';
SET datestyle = 'ISO';

-- UUIDs
SELECT substr(u::text, 15, 1) AS version, substr(u::text, 20, 1) ~ '[89ab]' AS variant,
       timestamp_of(u) BETWEEN now() - interval '1 ms' AND clock_timestamp() + interval '1 s' AS is_now
FROM unnest(ARRAY[public.uuidv7(), idgen_uuidv7(), ulid_to_uuid(ulid()), typeid_to_uuid(typeid('a')), public.uuidv4(), idgen_uuidv4()]) AS u;
SELECT uuidv7_at('1969-12-31');
SELECT ulid_at('infinity');
SELECT timestamp_of(uuidv7_at('2100-01-01')) AS uuid, timestamp_of(ulid_at('2100-01-01')) AS ulid,
       timestamp_of(idgen_uuidv7()) < now() + interval '1 minute' AS next_is_still_now;

-- ULIDs
SELECT timestamp_of('01ARYZ6S41TSV4RRFFQ69G5FAV'), ulid_to_uuid(' 01aryz6s41tsv4rrffq69g5fav '), uuid_to_ulid('01563df3-6481-d676-4c61-efb99302bd5b');
SELECT ulid_to_uuid('81ARYZ6S41TSV4RRFFQ69G5FAV');
SELECT ulid_to_uuid('01ARYZ6S41TSV4RRFFQ69G5FAU');
SELECT ulid_to_uuid('01ARYZ6S41TSV4RRFFQ69G5FA');
SELECT ulid_to_uuid('01ARYZ6S41TSV4RRFFQ69G5FÄV');
-- The next ULID cannot be guessed from the last: their random ends are far apart.
SELECT count(DISTINCT right(ulid(), 11)) AS distinct_ends, count(DISTINCT substr(ulid(), 17, 1)) AS digits_seen FROM generate_series(1, 5000);

-- TypeIDs
SELECT length(t), typeid_prefix(t) = repeat('a', 63) AS prefix FROM typeid(repeat('a', 63)) AS t;
SELECT t, typeid_prefix(t), typeid_to_uuid(t)
FROM unnest(ARRAY['api_key', '']) AS p, uuid_to_typeid(p, '017f22e2-79b0-7cc3-98c4-dc0c0c07398f') AS t;
SELECT typeid('User');
SELECT typeid(repeat('a', 64));
SELECT typeid_to_uuid('user_01H455VB4PEX5VSKNK084SN02Q');

-- NanoIDs
SELECT nanoid() ~ '^[-_0-9A-Za-z]{21}$' AS url, length(nanoid(65536)) AS longest, nanoid(8, 'äöü') ~ '^[äöü]{8}$' AS wide;
SELECT nanoid(0);
SELECT nanoid(-1);
SELECT nanoid(2147483647);
SELECT nanoid(5, '');
SELECT nanoid(5, 'a');
SELECT nanoid(5, 'aab');
SELECT nanoid(5, 'äöä');
SELECT nanoid(5, 'base36');
SELECT length(nanoid(5, string_agg(chr(20000 + n), ''))) FROM generate_series(1, 4096) AS n;
SELECT nanoid(5, string_agg(chr(20000 + n), '')) FROM generate_series(1, 4097) AS n;
SELECT name, id_alphabet(name) FROM unnest('{url,base62,base58,base36,crockford32,hex,digits}'::text[]) AS name;
SELECT id_alphabet('base64');
SELECT alphabet, nanoid(40, alphabet) ~ ('^[' || alphabet || ']+$') AS follows_its_row FROM unnest('{ab,cd,ab}'::text[]) AS alphabet;
-- Each count is within six standard deviations of 100,000.
SELECT count(*) AS characters, bool_and(abs(n - 100000) < 1800) AS uniform
FROM (SELECT count(*) FROM generate_series(1, 700) AS g, string_to_table(nanoid(1000 + 0 * g, 'abcdefg'), NULL) AS c GROUP BY c) AS counts (n);

CREATE TABLE many AS SELECT generate_series(1, 1000) AS n;
ALTER TABLE many ADD COLUMN c text DEFAULT nanoid();
SELECT count(DISTINCT c) FROM many;
DROP TABLE many;

-- Collisions
SELECT round(nanoid_collision_probability(1000 * 24 * 365.25 * 35, 12, id_alphabet('base36'))::numeric, 4) AS base36,
       to_char(nanoid_collision_probability(1e9), '9.9EEEE') AS a_billion, nanoid_length_needed(1e9, 1e-9);
SELECT nanoid_collision_probability('NaN');
SELECT nanoid_length_needed(10, 0);

-- Base 62
SELECT base62_decode('AzL8n0Y58m7'), base62_encode(9223372036854775807), base62_encode(0), base62_encode(61, 4), base62_decode('000z');
SELECT base62_decode('AzL8n0Y58m8');
SELECT base62_decode('a-b');
SELECT base62_encode(62, 1);
SELECT base62_encode(-1);

-- Short codes. No error shows the key.
\set key 'decode(''2b7e151628aed2a6abf7158809cf4f3c'', ''hex'')'
SELECT short_code(123456789, :key, 10, '0123456789'), short_code_decode('2433477484', :key, 10, '0123456789');
SELECT count(DISTINCT c), bool_and(short_code_decode(c, :key) = n) FROM generate_series(0, 9999) AS n, short_code(n, :key) AS c;
SELECT short_code_decode('zzzzzzzzzzzzzzzzzzzz', :key, 20) IS NULL AS no_bigint;
SELECT short_code(1, :key, 3);
SELECT short_code(14776336, :key, 4);
SELECT short_code(1, :key || '\x00'::bytea);
SELECT short_code(1, :key, 7, 'base62');
SELECT short_code_decode('abc-efg', :key);
SELECT short_code_decode('abc', :key);
