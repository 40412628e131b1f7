SET timezone = 'UTC';
SET datestyle = 'ISO';
SET intervalstyle = 'postgres';

SELECT timestamp_of(id), shard_id_of(id), sequence_of(id) FROM (VALUES (396089939999989777), (0), (9223372036854775807)) AS v (id);
SELECT timestamp_of(id, layout), shard_id_of(id, layout), sequence_of(id, layout)
FROM (VALUES (11637205501278089, 'instagram'), (175928847299117063, 'discord'), (66051, 'sonyflake')) AS v (id, layout);
SELECT shard_id_of(-1);
SELECT shard_id_of(396089939999989777, 'js53');
SELECT shard_id_of(1, 'idgen, unit=5s');

-- A call site follows a layout that changes under it.
DO $$
DECLARE
    layout text;
BEGIN
    FOREACH layout IN ARRAY '{idgen,twitter,js53}'::text[] LOOP
        RAISE NOTICE '%', shard_id_of(28672, layout);
    END LOOP;
END
$$;

SELECT name, epoch, unit, time_bits AS t, shard_bits AS sh, sequence_bits AS sq, ids_per_second, ends_at, javascript_safe AS js
FROM unnest('{idgen,instagram,twitter,discord,pgedge,sonyflake,js53}'::text[]) AS name, snowflake_layout(name);

-- Nothing depends on TimeZone or DateStyle.
SET timezone = 'Asia/Tokyo';
SET datestyle = 'ISO, DMY';
SELECT spec FROM snowflake_layout('epoch=2024-06-01, unit=10ms, time=39, sequence=8, shard=16');
SELECT timestamp_of('017f22e2-79b0-7cc3-98c4-dc0c0c07398f'::uuid) = '2022-02-22 19:22:22+00' AS same;
SET timezone = 'UTC';

SELECT id, timestamp_of(id) FROM unnest(ARRAY[
    '396089939999989777', '017F22E2-79B0-7CC3-98C4-DC0C0C07398F', 'c232ab00941411ecb3c89f6bdeced846',
    '919108f7-52d1-4320-9bac-f847db4148a8', ' 01aryz6s41tsv4rrffq69g5fav', 'user_01h455vb4pex5vsknk084sn02q',
    '7ZZZZZZZZZZZZZZZZZZZZZZZZZ']) AS id;
SELECT timestamp_of('9223372036854775808');
SELECT timestamp_of('-5');
SELECT timestamp_of('12x4');
SELECT timestamp_of('');

SELECT snowflake_make('2026-07-01 12:00:00.345999+00', 5000, 17);
SELECT snowflake_make('2026-07-01', 8192, 0);
SELECT snowflake_make('2026-07-01', 0, 1024);
SELECT snowflake_make('2024-12-31', 0, 0);
SELECT snowflake_make('infinity', 0, 0, 'js53');

SELECT ts, snowflake_min(ts), snowflake_min(ts, 'js53') AS js53, uuidv7_min(ts), ulid_min(ts)
FROM unnest('{-infinity,1960-01-01,2026-07-01 12:00:00.3456,20000-01-01,infinity}'::timestamptz[]) AS ts;

-- Each decoder can be indexed and stored.
CREATE TABLE decoded (
    id bigint, u uuid, t text,
    a int GENERATED ALWAYS AS (shard_id_of(id) + shard_id_of(id, 'twitter')) STORED,
    b int GENERATED ALWAYS AS (sequence_of(id) + sequence_of(id, 'twitter')) STORED,
    c timestamptz GENERATED ALWAYS AS (greatest(timestamp_of(id), timestamp_of(id, 'twitter'), timestamp_of(u), timestamp_of(t))) STORED);
CREATE INDEX ON decoded (shard_id_of(id), sequence_of(id), timestamp_of(id), timestamp_of(u), timestamp_of(t), shard_id_of(id, 'twitter'));
INSERT INTO decoded VALUES (396089939999989777, NULL, '01ARYZ6S41TSV4RRFFQ69G5FAV') RETURNING a, b, c;
DROP TABLE decoded;

-- A time range uses the index, and prunes partitions.
CREATE TABLE event (id bigint PRIMARY KEY, u uuid UNIQUE);
INSERT INTO event SELECT snowflake_make(ts, 1, 0), uuidv7_at(ts) FROM generate_series(timestamptz '2026-01-01', '2026-04-01', '10 min') AS ts;
ANALYZE event;
SET enable_bitmapscan = off;
EXPLAIN (COSTS OFF) SELECT * FROM event WHERE created_between(id, '2026-02-01', '2026-02-02');
EXPLAIN (COSTS OFF) SELECT * FROM event WHERE created_between(id, '2026-02-01', '2026-02-02', 'idgen');
EXPLAIN (COSTS OFF) SELECT * FROM event WHERE created_between(u, '2026-02-01', '2026-02-02');
EXPLAIN (COSTS OFF) SELECT * FROM event WHERE created_between(id, now() + interval '50 years', 'infinity');
SELECT count(*) FILTER (WHERE created_between(id, '2026-02-01', '2026-02-02')) AS by_id,
       count(*) FILTER (WHERE created_between(u, '2026-02-01', '2026-02-02')) AS by_uuid
FROM event;
SELECT created_between(ulid_to_uuid(ulid_min('2026-02-01')), '2026-02-01', 'infinity') AS lowest_ulid_is_inside;
CREATE TABLE monthly (id bigint) PARTITION BY RANGE (id);
CREATE TABLE january PARTITION OF monthly FOR VALUES FROM (snowflake_min('2026-01-01')) TO (snowflake_min('2026-02-01'));
CREATE TABLE february PARTITION OF monthly FOR VALUES FROM (snowflake_min('2026-02-01')) TO (snowflake_min('2026-03-01'));
EXPLAIN (COSTS OFF) SELECT * FROM monthly WHERE created_between(id, '2026-01-01', '2026-02-01');
DROP TABLE event, monthly;
