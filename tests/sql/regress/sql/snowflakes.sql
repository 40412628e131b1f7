SET timezone = 'UTC';
SET datestyle = 'ISO';

-- Issuing
SELECT shard_id_of(snowflake_next()) AS own, shard_id_of(snowflake_next(8191)) AS given, current_shard_id();
SELECT snowflake_next(NULL) IS NULL AS strict;
SELECT snowflake_next(8192);
SELECT snowflake_next(-1);
BEGIN READ ONLY;
SELECT snowflake_next();
ROLLBACK;

-- Settings
SET idgen.shard_id = 8192;
SET idgen.shard = 1;
SET idgen.shard_id = -1;
SELECT current_shard_id();
SELECT snowflake_next();
SET idgen.shard_id = 8191;
SELECT shard_id_of(snowflake_next());
RESET idgen.shard_id;

-- lastval() stays the serial's.
CREATE TABLE both_kinds (n serial, id bigint DEFAULT snowflake_next());
INSERT INTO both_kinds DEFAULT VALUES;
SELECT lastval();
DROP TABLE both_kinds;

-- Named generators
CREATE SEQUENCE named;
SELECT snowflake_nextval('named');
SELECT snowflake_register('named', 'twitter');
SELECT shard_id_of(snowflake_nextval('named'), 'twitter');
SELECT snowflake_register('named', 'Twitter, unit=1ms', 1023);
SELECT shard_id_of(snowflake_nextval('named'), 'twitter') AS own, shard_id_of(snowflake_nextval('named', 9), 'twitter') AS given;
SELECT snowflake_nextval('named', 1024);
SELECT snowflake_register('named', 'twitter', 1024);
SELECT snowflake_register('named');
SELECT snowflake_register('named', NULL);
BEGIN;
SELECT snowflake_register('named', 'twitter', 2);
SELECT shard_id_of(snowflake_nextval('named'), 'twitter');
ROLLBACK;
SELECT shard_id_of(snowflake_nextval('named'), 'twitter');
ALTER SEQUENCE named SET UNLOGGED;
SELECT snowflake_nextval('named');
DROP SEQUENCE named;
SELECT count(*) AS registrations FROM _idgen.generators;

-- Every preset issues IDs that are dated now, and above what the sequence had.
DO $$
DECLARE
    layout text;
    had bigint;
    id bigint;
BEGIN
    FOREACH layout IN ARRAY '{idgen,instagram,twitter,discord,pgedge,sonyflake,js53}'::text[] LOOP
        CREATE SEQUENCE preset;
        had := setval('preset', snowflake_make(clock_timestamp() + interval '500 ms', 31, 0, layout));
        PERFORM snowflake_register('preset', layout);
        EXECUTE 'SELECT snowflake_nextval(''preset'')' INTO id;
        RAISE NOTICE '%: shard %, above %, now %', layout, shard_id_of(id, layout), id > had,
            timestamp_of(id, layout) BETWEEN now() AND clock_timestamp() + interval '1 s';
        DROP SEQUENCE preset;
    END LOOP;
END
$$;

-- What cannot be a generator
CREATE UNLOGGED SEQUENCE unlogged;
CREATE SEQUENCE narrow AS int;
CREATE SEQUENCE downward INCREMENT -1;
SELECT snowflake_register('unlogged');
SELECT snowflake_register('narrow');
SELECT snowflake_register('downward');
SELECT snowflake_register('pg_class');
SELECT snowflake_register('_idgen.ceiling');
SELECT snowflake_nextval(0);
CREATE TEMP SEQUENCE fleeting;
\set VERBOSITY sqlstate
SELECT snowflake_register('fleeting');
SELECT snowflake_advance(1, 0);
SELECT snowflake_advance(-1);
\set VERBOSITY default
DROP SEQUENCE unlogged, narrow, downward;
