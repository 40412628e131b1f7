-- What pg_dump wrote under 0.2.0, less its comments and the lines that older clients lack.
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE EXTENSION IF NOT EXISTS idgen WITH SCHEMA public;
CREATE SCHEMA shard7;
ALTER SCHEMA shard7 OWNER TO postgres;
CREATE SEQUENCE _idgen.counter_4e1b198db1fed8ec092941a8
    START WITH 1
    INCREMENT BY 1
    MINVALUE -9223372036854775808
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE _idgen.counter_4e1b198db1fed8ec092941a8 OWNER TO postgres;
COMMENT ON SEQUENCE _idgen.counter_4e1b198db1fed8ec092941a8 IS 'idgen counter {"name": "orders", "step": 1000, "max_claim": 10000000, "max_value": 9223372036854775807, "min_value": 1, "namespace": "other", "datacenter": null}';
CREATE SEQUENCE _idgen.counter_4eb23dfb7ead43ff354b137c
    START WITH 7
    INCREMENT BY 1
    MINVALUE -9223372036854775808
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE _idgen.counter_4eb23dfb7ead43ff354b137c OWNER TO postgres;
COMMENT ON SEQUENCE _idgen.counter_4eb23dfb7ead43ff354b137c IS 'idgen counter {"name": "untouched", "step": 1000, "max_claim": 10000000, "max_value": 9223372036854775807, "min_value": 7, "namespace": "default", "datacenter": null}';
CREATE SEQUENCE _idgen.counter_816c87eb5b47948fe90e06eb
    START WITH 144115188075855873
    INCREMENT BY 1
    MINVALUE -9223372036854775808
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE _idgen.counter_816c87eb5b47948fe90e06eb OWNER TO postgres;
COMMENT ON SEQUENCE _idgen.counter_816c87eb5b47948fe90e06eb IS 'idgen counter {"name": "east", "step": 1000, "max_claim": 10000000, "max_value": 216172782113783807, "min_value": 144115188075855873, "namespace": "default", "datacenter": 2}';
CREATE SEQUENCE _idgen.counter_8bfe6d8bd27a5b8f2f0e4e7a
    START WITH 100
    INCREMENT BY 1
    MINVALUE -9223372036854775808
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE _idgen.counter_8bfe6d8bd27a5b8f2f0e4e7a OWNER TO postgres;
COMMENT ON SEQUENCE _idgen.counter_8bfe6d8bd27a5b8f2f0e4e7a IS 'idgen counter {"name": "orders", "step": 10, "max_claim": 5000, "max_value": 2147483647, "min_value": 100, "namespace": "default", "datacenter": null}';
CREATE SEQUENCE public."Odd one"
    START WITH 1
    INCREMENT BY 1
    MINVALUE -1729382256911662097
    MAXVALUE 9223308184057975806
    CACHE 1;
ALTER SEQUENCE public."Odd one" OWNER TO postgres;
SET default_tablespace = '';
CREATE TABLE public.by_shard (
    id bigint DEFAULT public.snowflake_next() NOT NULL
)
PARTITION BY HASH (id public.snowflake_shard_ops);
ALTER TABLE public.by_shard OWNER TO postgres;
CREATE VIEW public.dashboard AS
 SELECT ( SELECT count(*) AS count
           FROM public.idgen_counters) AS counters,
    ( SELECT count(*) AS count
           FROM public.idgen_ranges) AS ranges,
    ( SELECT count(*) AS count
           FROM public.idgen_leases) AS leases,
    (EXISTS ( SELECT
           FROM public.idgen_status)) AS has_status,
    ( SELECT (count(*) >= 0)
           FROM public.idgen_check() idgen_check(severity, object, finding, hint)) AS has_check;
ALTER VIEW public.dashboard OWNER TO postgres;
CREATE VIEW public.described AS
 SELECT spec,
    epoch,
    unit,
    time_bits,
    shard_bits,
    sequence_bits,
    ids_per_second,
    ends_at,
    javascript_safe
   FROM public.snowflake_layout('sonyflake_v2'::text) snowflake_layout(spec, epoch, unit, time_bits, shard_bits, sequence_bits, ids_per_second, ends_at, javascript_safe);
ALTER VIEW public.described OWNER TO postgres;
SET default_table_access_method = heap;
CREATE TABLE public.even_shards (
    id bigint DEFAULT public.snowflake_next() CONSTRAINT by_shard_id_not_null NOT NULL
);
ALTER TABLE public.even_shards OWNER TO postgres;
CREATE SEQUENCE shard7.ids
    START WITH 1
    INCREMENT BY 1
    MINVALUE -1729382257984228180
    MAXVALUE 9223308587037954085
    CACHE 1;
ALTER SEQUENCE shard7.ids OWNER TO postgres;
CREATE TABLE public.photo (
    id bigint DEFAULT public.snowflake_next() NOT NULL,
    moved bigint DEFAULT public.snowflake_nextval('shard7.ids'::regclass),
    odd bigint DEFAULT public.snowflake_nextval('public."Odd one"'::regclass),
    number integer DEFAULT public.range_next('orders'::text),
    code text DEFAULT public.nanoid(),
    trace uuid DEFAULT public.idgen_uuidv7(),
    shard integer GENERATED ALWAYS AS (public.shard_id_of(id)) STORED
);
ALTER TABLE public.photo OWNER TO postgres;
CREATE VIEW public.inspected AS
 SELECT i.format,
    i.created_at,
    i.shard_id,
    i.sequence,
    i.as_uuid,
    i.prefix
   FROM public.photo,
    LATERAL public.id_inspect((photo.id)::text) i(format, created_at, shard_id, sequence, as_uuid, prefix)
  WHERE (public.uuidv7_between(photo.trace, '2025-01-01 00:00:00+00'::timestamp with time zone, 'infinity'::timestamp with time zone) AND public.ulid_between(public.uuid_to_ulid(photo.trace), '2025-01-01 00:00:00+00'::timestamp with time zone, 'infinity'::timestamp with time zone));
ALTER VIEW public.inspected OWNER TO postgres;
CREATE TABLE public.many_layouts (
    js bigint DEFAULT public.snowflake_next_as('js53'::text),
    chosen bigint DEFAULT public.snowflake_next_as('sonyflake_v1'::text, (300)::bigint),
    no_shard bigint DEFAULT public.snowflake_next_as('mastodon'::text),
    epoch_2001 bigint DEFAULT public.snowflake_next_as('twitter, epoch=2001-01-01'::text),
    epoch_2002 bigint DEFAULT public.snowflake_next_as('twitter, epoch=2002-01-01'::text),
    epoch_2003 bigint DEFAULT public.snowflake_next_as('twitter, epoch=2003-01-01'::text),
    epoch_2004 bigint DEFAULT public.snowflake_next_as('twitter, epoch=2004-01-01'::text),
    epoch_2005 bigint DEFAULT public.snowflake_next_as('twitter, epoch=2005-01-01'::text),
    epoch_2006 bigint DEFAULT public.snowflake_next_as('twitter, epoch=2006-01-01'::text),
    epoch_2007 bigint DEFAULT public.snowflake_next_as('twitter, epoch=2007-01-01'::text),
    epoch_2008 bigint DEFAULT public.snowflake_next_as('twitter, epoch=2008-01-01'::text),
    epoch_2009 bigint DEFAULT public.snowflake_next_as('twitter, epoch=2009-01-01'::text),
    epoch_2010 bigint DEFAULT public.snowflake_next_as('twitter, epoch=2010-01-01'::text),
    epoch_2011 bigint DEFAULT public.snowflake_next_as('twitter, epoch=2011-01-01'::text),
    epoch_2012 bigint DEFAULT public.snowflake_next_as('twitter, epoch=2012-01-01'::text),
    epoch_2013 bigint DEFAULT public.snowflake_next_as('twitter, epoch=2013-01-01'::text),
    epoch_2014 bigint DEFAULT public.snowflake_next_as('twitter, epoch=2014-01-01'::text),
    epoch_2015 bigint DEFAULT public.snowflake_next_as('twitter, epoch=2015-01-01'::text)
);
ALTER TABLE public.many_layouts OWNER TO postgres;
CREATE TABLE public.odd_shards (
    id bigint DEFAULT public.snowflake_next() CONSTRAINT by_shard_id_not_null NOT NULL
);
ALTER TABLE public.odd_shards OWNER TO postgres;
CREATE VIEW public.recent AS
 SELECT id
   FROM public.photo
  WHERE public.created_between(id, '2025-01-01 00:00:00+00'::timestamp with time zone, 'infinity'::timestamp with time zone);
ALTER VIEW public.recent OWNER TO postgres;
CREATE TABLE public.tag (
    id bigint NOT NULL
);
ALTER TABLE public.tag OWNER TO postgres;
CREATE SEQUENCE public.tag_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.tag_id_seq OWNER TO postgres;
ALTER SEQUENCE public.tag_id_seq OWNED BY public.tag.id;
CREATE SEQUENCE public.tag_id_snowflake
    START WITH 1
    INCREMENT BY 1
    MINVALUE -1152921504607060304
    MAXVALUE 9223308165568375806
    CACHE 1;
ALTER SEQUENCE public.tag_id_snowflake OWNER TO postgres;
ALTER SEQUENCE public.tag_id_snowflake OWNED BY public.tag.id;
CREATE VIEW public.to_do AS
 SELECT idgen_migration_plan.step,
    idgen_migration_plan.statement,
    idgen_migration_plan.note,
    idgen_catch_up.object,
    idgen_catch_up.was,
    idgen_catch_up.advanced_to,
    idgen_version.idgen_version
   FROM public.idgen_migration_plan(online => true) idgen_migration_plan(step, statement, note),
    public.idgen_catch_up(dry_run => true) idgen_catch_up(object, was, advanced_to),
    public.idgen_version() idgen_version(idgen_version);
ALTER VIEW public.to_do OWNER TO postgres;
ALTER TABLE ONLY public.by_shard ATTACH PARTITION public.even_shards FOR VALUES WITH (modulus 2, remainder 0);
ALTER TABLE ONLY public.by_shard ATTACH PARTITION public.odd_shards FOR VALUES WITH (modulus 2, remainder 1);
ALTER TABLE ONLY public.tag ALTER COLUMN id SET DEFAULT public.snowflake_nextval('public.tag_id_snowflake'::regclass);
COPY _idgen.dump (kind, item) FROM stdin;
other layouts	{"unix_ms": 1798230209248}
ceiling	{"id": 524628645986172927, "layout": "idgen"}
ceiling	{"id": 512332662636543, "layout": "epoch=2025-01-01T00:00:00Z, unit=1ms, time=40, shard=5, sequence=8"}
ceiling	{"id": 652131406377385983, "layout": "epoch=2014-09-01T00:00:00Z, unit=10ms, time=39, sequence=8, shard=16"}
ceiling	{"id": 117848814926823423, "layout": "epoch=1970-01-01T00:00:00Z, unit=1ms, time=48, shard=0, sequence=16"}
ceiling	{"id": 3439006353132093439, "layout": "epoch=2001-01-01T00:00:00Z, unit=1ms, time=41, shard=10, sequence=12"}
ceiling	{"id": 3306734782192287743, "layout": "epoch=2002-01-01T00:00:00Z, unit=1ms, time=41, shard=10, sequence=12"}
ceiling	{"id": 3174463211252482047, "layout": "epoch=2003-01-01T00:00:00Z, unit=1ms, time=41, shard=10, sequence=12"}
ceiling	{"id": 3042191640308482047, "layout": "epoch=2004-01-01T00:00:00Z, unit=1ms, time=41, shard=10, sequence=12"}
ceiling	{"id": 2909557681503076351, "layout": "epoch=2005-01-01T00:00:00Z, unit=1ms, time=41, shard=10, sequence=12"}
ceiling	{"id": 2777286110563270655, "layout": "epoch=2006-01-01T00:00:00Z, unit=1ms, time=41, shard=10, sequence=12"}
ceiling	{"id": 2645014539623464959, "layout": "epoch=2007-01-01T00:00:00Z, unit=1ms, time=41, shard=10, sequence=12"}
ceiling	{"id": 2512742968683659263, "layout": "epoch=2008-01-01T00:00:00Z, unit=1ms, time=41, shard=10, sequence=12"}
ceiling	{"id": 2380109009878253567, "layout": "epoch=2009-01-01T00:00:00Z, unit=1ms, time=41, shard=10, sequence=12"}
ceiling	{"id": 2247837438938447871, "layout": "epoch=2010-01-01T00:00:00Z, unit=1ms, time=41, shard=10, sequence=12"}
ceiling	{"id": 2115565867998642175, "layout": "epoch=2011-01-01T00:00:00Z, unit=1ms, time=41, shard=10, sequence=12"}
ceiling	{"id": 1983294297063030783, "layout": "epoch=2012-01-01T00:00:00Z, unit=1ms, time=41, shard=10, sequence=12"}
ceiling	{"id": 1850660338257625087, "layout": "epoch=2013-01-01T00:00:00Z, unit=1ms, time=41, shard=10, sequence=12"}
generator	{"seq": "shard7.ids", "layout": "epoch=2011-08-24T21:07:01.721Z, unit=1ms, time=41, shard=13, sequence=10", "shard_id": 7}
generator	{"seq": "public.\\"Odd one\\"", "layout": "epoch=2024-06-01T00:00:00Z, unit=10ms, time=39, sequence=8, shard=16", "shard_id": null}
generator	{"seq": "public.tag_id_snowflake", "layout": "epoch=2025-01-01T00:00:00Z, unit=1ms, time=40, shard=5, sequence=8", "shard_id": null}
counter	{"seq": "_idgen.counter_8bfe6d8bd27a5b8f2f0e4e7a", "name": "orders", "step": 10, "used": 612, "max_claim": 5000, "max_value": 2147483647, "min_value": 100, "namespace": "default", "datacenter": null}
counter	{"seq": "_idgen.counter_4eb23dfb7ead43ff354b137c", "name": "untouched", "step": 1000, "used": null, "max_claim": 10000000, "max_value": 9223372036854775807, "min_value": 7, "namespace": "default", "datacenter": null}
counter	{"seq": "_idgen.counter_816c87eb5b47948fe90e06eb", "name": "east", "step": 1000, "used": 144115188075855873, "max_claim": 10000000, "max_value": 216172782113783807, "min_value": 144115188075855873, "namespace": "default", "datacenter": 2}
counter	{"seq": "_idgen.counter_4e1b198db1fed8ec092941a8", "name": "orders", "step": 1000, "used": 20, "max_claim": 10000000, "max_value": 9223372036854775807, "min_value": 1, "namespace": "other", "datacenter": null}
claim	{"seq": "_idgen.counter_8bfe6d8bd27a5b8f2f0e4e7a", "holder": "postgres@local psql", "last_id": 599, "first_id": 100, "claimed_at": "2026-12-25T20:23:27.089961+00:00"}
claim	{"seq": "_idgen.counter_8bfe6d8bd27a5b8f2f0e4e7a", "holder": "postgres@local psql", "last_id": 602, "first_id": 600, "claimed_at": "2026-12-25T20:23:27.092217+00:00"}
claim	{"seq": "_idgen.counter_816c87eb5b47948fe90e06eb", "holder": "postgres@local psql", "last_id": 144115188075855873, "first_id": 144115188075855873, "claimed_at": "2026-12-25T20:23:27.093459+00:00"}
claim	{"seq": "_idgen.counter_4e1b198db1fed8ec092941a8", "holder": "postgres@local psql", "last_id": 20, "first_id": 1, "claimed_at": "2026-12-25T20:23:27.097855+00:00"}
claim	{"seq": "_idgen.counter_8bfe6d8bd27a5b8f2f0e4e7a", "holder": "postgres@local psql", "last_id": 612, "first_id": 603, "claimed_at": "2026-12-25T20:23:27.167831+00:00"}
lease	{"run": 1, "state": "held", "token": 11, "holder": "elsewhere", "picked": false, "shard_id": 8, "namespace": "default", "expires_ms": 1798316607099, "settled_ms": 0, "inherited_ms": 0, "watermark_ms": 1798316667099}
lease	{"run": 1, "state": "revoked", "token": 11, "holder": "elsewhere", "picked": false, "shard_id": 9, "namespace": "default", "expires_ms": 1798316607099, "settled_ms": 0, "inherited_ms": 0, "watermark_ms": 1798316667099}
\.
COPY public.even_shards (id) FROM stdin;
524628638352543749
\.
COPY public.many_layouts (js, chosen, no_shard, epoch_2001, epoch_2002, epoch_2003, epoch_2004, epoch_2005, epoch_2006, epoch_2007, epoch_2008, epoch_2009, epoch_2010, epoch_2011, epoch_2012, epoch_2013, epoch_2014, epoch_2015) FROM stdin;
512332654445824	652131404682887468	117848814861221888	3439006348933615616	3306734777993809920	3174463207054004224	3042191636114198528	2909557677304598528	2777286106364792832	2645014535424987136	2512742964485181440	2380109005679775744	2247837434739970048	2115565863804358656	1983294292864552960	1850660334059147264	1718388763119341568	1586117196373839872
512332654576897	652131404699730220	117848814862204929	3439006348992335873	3306734778048335873	3174463207104335873	3042191636160335873	2909557677350735873	2777286106406735873	2645014535462735873	2512742964518735873	2380109005709135873	2247837434765135873	2115565863821135873	1983294292877135873	1850660334067535873	1718388763123535873	1586117196373839873
512332654576898	652131404699795756	117848814862204930	3439006348992335874	3306734778048335874	3174463207104335874	3042191636160335874	2909557677350735874	2777286106406735874	2645014535462735874	2512742964518735874	2380109005709135874	2247837434765135874	2115565863821135874	1983294292877135874	1850660334067535874	1718388763123535874	1586117196373839874
\.
COPY public.odd_shards (id) FROM stdin;
524628638352546822
524628638352544775
\.
COPY public.photo (id, moved, odd, number, code, trace) FROM stdin;
524628637589181440	4060171713705417728	135946128804806661	603	T1XOgTKY9UmRyc90B-xF3	01a2aedf-6ac0-71e8-9894-3e4b531ae8c1
524628637614347265	4060171713730583553	135946128804872197	604	pdPknNILENpiiXhu__ngg	01a2aedf-6ac1-7010-92df-29ea6ac6eca9
524628637622735874	4060171713730583554	135946128804937733	605	Q4Y1_fODVcKIzF7JSTj4H	01a2aedf-6ac1-7064-9a31-a151a33e3d17
524628637622735875	4060171713730583555	135946128805003269	606	9VfFvNDMlWqNtKBmQIyXw	01a2aedf-6ac1-7084-88d0-effd25084d5c
524628637622735876	4060171713730583556	135946128805068805	607	uwhPOueE3cr7nNh-0GH27	01a2aedf-6ac1-70a0-a2c5-492b87a7b4a3
\.
COPY public.tag (id) FROM stdin;
512332653929729
512332653937922
512332653937923
512332653937924
512332653937925
\.
SELECT pg_catalog.setval('_idgen.counter_4e1b198db1fed8ec092941a8', 20, true);
SELECT pg_catalog.setval('_idgen.counter_4eb23dfb7ead43ff354b137c', 7, false);
SELECT pg_catalog.setval('_idgen.counter_816c87eb5b47948fe90e06eb', 144115188075855873, true);
SELECT pg_catalog.setval('_idgen.counter_8bfe6d8bd27a5b8f2f0e4e7a', 612, true);
SELECT pg_catalog.setval('public."Odd one"', 135946130499305471, true);
SELECT pg_catalog.setval('public.tag_id_seq', 1, false);
SELECT pg_catalog.setval('public.tag_id_snowflake', 512332662071295, true);
SELECT pg_catalog.setval('shard7.ids', 4060171722094018559, true);
ALTER TABLE ONLY public.by_shard
    ADD CONSTRAINT by_shard_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.even_shards
    ADD CONSTRAINT even_shards_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.odd_shards
    ADD CONSTRAINT odd_shards_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.photo
    ADD CONSTRAINT photo_moved_key UNIQUE (moved);
ALTER TABLE ONLY public.photo
    ADD CONSTRAINT photo_number_key UNIQUE (number);
ALTER TABLE ONLY public.photo
    ADD CONSTRAINT photo_odd_key UNIQUE (odd);
ALTER TABLE ONLY public.photo
    ADD CONSTRAINT photo_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.tag
    ADD CONSTRAINT tag_pkey PRIMARY KEY (id);
CREATE INDEX photo_timestamp_of_idx ON public.photo USING btree (public.timestamp_of(id));
ALTER INDEX public.by_shard_pkey ATTACH PARTITION public.even_shards_pkey;
ALTER INDEX public.by_shard_pkey ATTACH PARTITION public.odd_shards_pkey;
GRANT USAGE ON SCHEMA shard7 TO app;
GRANT ALL ON FUNCTION public._idgen_serve(request text) TO app;
GRANT ALL ON FUNCTION public.idgen_catch_up(dry_run boolean) TO app;
GRANT ALL ON FUNCTION public.range_next(name text) TO app;
REVOKE ALL ON FUNCTION public.short_code(n bigint, key bytea, len integer, alphabet text) FROM PUBLIC;
REVOKE ALL ON FUNCTION public.short_code_decode(code text, key bytea, len integer, alphabet text) FROM PUBLIC;
GRANT ALL ON FUNCTION public.snowflake_next(shard_id bigint) TO app;
GRANT ALL ON FUNCTION public.snowflake_next_as(layout text, shard_id bigint) TO app;
GRANT SELECT,UPDATE ON SEQUENCE _idgen.counter_4e1b198db1fed8ec092941a8 TO pg_database_owner;
GRANT SELECT,UPDATE ON SEQUENCE _idgen.counter_4eb23dfb7ead43ff354b137c TO pg_database_owner;
GRANT SELECT,UPDATE ON SEQUENCE _idgen.counter_816c87eb5b47948fe90e06eb TO pg_database_owner;
GRANT SELECT,UPDATE ON SEQUENCE _idgen.counter_8bfe6d8bd27a5b8f2f0e4e7a TO pg_database_owner;
GRANT USAGE ON SEQUENCE public."Odd one" TO app;
GRANT SELECT ON TABLE public.idgen_leases TO watcher;
GRANT USAGE ON SEQUENCE shard7.ids TO app;
GRANT SELECT,INSERT ON TABLE public.photo TO app;
