-- One of everything that a user could store with 0.1.0, or build on it. It needs the roles app and
-- watcher, and idgen.shard_id.
CREATE SCHEMA shard7;
CREATE SEQUENCE shard7.ids;
CREATE SEQUENCE "Odd one";
SELECT snowflake_register('shard7.ids', 'instagram', 7),
       snowflake_register('"Odd one"', 'epoch=2024-06-01, unit=10ms, time=39, sequence=8, shard=16');

SELECT range_create('orders', 100, 2147483647, step => 10, max_claim => 5000),
       range_create('untouched', 7), range_create('east', datacenter => 2);
SELECT range_claim('orders', 500), range_claim('orders', 3), range_claim('east', 1);
SET idgen.namespace = other;
SELECT range_create('orders'), range_claim('orders', 20);
RESET idgen.namespace;

SELECT _idgen_serve(json_build_object('namespace', 'default', 'ask', json_build_object('lease', json_build_object(
    'holder', 'elsewhere', 'run', 1, 'tokens', '{}'::int[], 'new_token', 11, 'clock_ms', 1, 'need_ms', 4102444800000,
    'duration_ms', 86400000, 'keep', '{8,9}'::int[], 'release', '{}'::int[], 'issued_through_ms', 0)))::text);
SELECT shard_revoke(9);

CREATE TABLE photo (
    id bigint PRIMARY KEY DEFAULT snowflake_next(),
    moved bigint UNIQUE DEFAULT snowflake_nextval('shard7.ids'),
    odd bigint UNIQUE DEFAULT snowflake_nextval('"Odd one"'),
    number int UNIQUE DEFAULT range_next('orders'),
    code text DEFAULT nanoid(),
    trace uuid DEFAULT idgen_uuidv7(),
    shard int GENERATED ALWAYS AS (shard_id_of(id)) STORED);
CREATE INDEX ON photo (timestamp_of(id));
CREATE TABLE tag (id bigserial PRIMARY KEY);
SELECT snowflake_adopt('tag', 'id', 'js53');
INSERT INTO photo SELECT FROM generate_series(1, 5);
INSERT INTO tag SELECT FROM generate_series(1, 5);

CREATE VIEW recent AS SELECT id FROM photo WHERE created_between(id, '2025-01-01', 'infinity');
CREATE VIEW dashboard AS
SELECT (SELECT count(*) FROM idgen_counters) AS counters, (SELECT count(*) FROM idgen_ranges) AS ranges,
       (SELECT count(*) FROM idgen_leases) AS leases, EXISTS (SELECT FROM idgen_status) AS has_status,
       (SELECT count(*) >= 0 FROM idgen_check()) AS has_check;

GRANT USAGE ON SCHEMA shard7 TO app;
GRANT USAGE ON SEQUENCE shard7.ids, "Odd one" TO app;
GRANT INSERT, SELECT ON photo TO app;
GRANT EXECUTE ON FUNCTION range_next(text), snowflake_next(bigint), _idgen_serve(text) TO app;
GRANT SELECT ON idgen_leases TO watcher;
REVOKE EXECUTE ON FUNCTION short_code(bigint, bytea, int, text) FROM PUBLIC;
