-- What pg_dump wrote of database.sql under 0.1.0, less its comments and the lines that older clients lack.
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
CREATE SCHEMA shard7;
ALTER SCHEMA shard7 OWNER TO postgres;
CREATE EXTENSION IF NOT EXISTS idgen WITH SCHEMA public;
COMMENT ON EXTENSION idgen IS 'unique IDs: snowflakes, UUIDs, ULIDs, NanoIDs, short codes and ranges';
CREATE SEQUENCE public."Odd one"
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public."Odd one" OWNER TO postgres;
CREATE SEQUENCE public._idgen_counter_6282791266e5
    START WITH 1
    INCREMENT BY 1
    MINVALUE -9223372036854775808
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public._idgen_counter_6282791266e5 OWNER TO postgres;
CREATE SEQUENCE public._idgen_counter_bd26feba4f9e
    START WITH 100
    INCREMENT BY 1
    MINVALUE -9223372036854775808
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public._idgen_counter_bd26feba4f9e OWNER TO postgres;
CREATE SEQUENCE public._idgen_counter_ef45ed2e877c
    START WITH 7
    INCREMENT BY 1
    MINVALUE -9223372036854775808
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public._idgen_counter_ef45ed2e877c OWNER TO postgres;
CREATE SEQUENCE public._idgen_counter_f852243af92c
    START WITH 144115188075855873
    INCREMENT BY 1
    MINVALUE -9223372036854775808
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public._idgen_counter_f852243af92c OWNER TO postgres;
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
CREATE SEQUENCE shard7.ids
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE shard7.ids OWNER TO postgres;
SET default_tablespace = '';
SET default_table_access_method = heap;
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
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.tag_id_snowflake OWNER TO postgres;
ALTER SEQUENCE public.tag_id_snowflake OWNED BY public.tag.id;
ALTER TABLE ONLY public.tag ALTER COLUMN id SET DEFAULT public.snowflake_nextval('public.tag_id_snowflake'::regclass);
COPY public._idgen_counters (namespace, name, seq, min_value, max_value, step, max_claim, datacenter) FROM stdin;
default	orders	public._idgen_counter_bd26feba4f9e	100	2147483647	10	5000	\N
default	untouched	public._idgen_counter_ef45ed2e877c	7	9223372036854775807	1000	10000000	\N
default	east	public._idgen_counter_f852243af92c	144115188075855873	216172782113783807	1000	10000000	2
other	orders	public._idgen_counter_6282791266e5	1	9223372036854775807	1000	10000000	\N
\.
COPY public._idgen_generators (seq, layout, shard_id) FROM stdin;
shard7.ids	epoch=2011-08-24T21:07:01.721Z, unit=1ms, time=41, shard=13, sequence=10	7
public."Odd one"	epoch=2024-06-01T00:00:00Z, unit=10ms, time=39, sequence=8, shard=16	\N
public.tag_id_snowflake	epoch=2025-01-01T00:00:00Z, unit=1ms, time=40, shard=5, sequence=8	\N
\.
COPY public._idgen_leases (namespace, shard_id, holder, token, run, state, picked, expires_ms, inherited_ms, settled_ms, watermark_ms) FROM stdin;
default	8	elsewhere	11	1	held	f	1798279737485	0	0	1798279797485
default	9	elsewhere	11	1	revoked	f	1798279737485	0	0	1798279797485
\.
COPY public._idgen_ledger (seq, first_id, last_id, holder, claimed_at) FROM stdin;
public._idgen_counter_bd26feba4f9e	100	599	postgres@local psql	2026-12-25 10:08:57.477613+00
public._idgen_counter_bd26feba4f9e	600	602	postgres@local psql	2026-12-25 10:08:57.479675+00
public._idgen_counter_f852243af92c	144115188075855873	144115188075855873	postgres@local psql	2026-12-25 10:08:57.480571+00
public._idgen_counter_6282791266e5	1	20	postgres@local psql	2026-12-25 10:08:57.483279+00
public._idgen_counter_bd26feba4f9e	603	612	postgres@local psql	2026-12-25 10:08:57.557967+00
\.
COPY public.photo (id, moved, odd, number, code, trace) FROM stdin;
524319352883778560	4059862429000014848	135884271863726085	603	t1AXP0MD7YkPhdAhjhfBF	01a2acac-d4d6-747a-b0dd-8989fa09bbe3
524319352917332993	4059862429025180673	135884271863791621	604	o_T5eUsVck5rDblFYmJXB	01a2acac-d4d7-7a1f-8fcb-a59b7fab311e
524319352917332994	4059862429025180674	135884271863857157	605	g9eHZ_6TyCh1ji3wtIOTt	01a2acac-d4d7-7a77-bcd8-85da6fee9922
524319352917332995	4059862429025180675	135884271863922693	606	PWJd7wRPioRHUJQ6CcRUX	01a2acac-d4d7-7ac6-bd17-0c10c240ee02
524319352917332996	4059862429025180676	135884271863988229	607	9IYy7kDP7_a9vq3_HkLcx	01a2acac-d4d7-7aea-9d22-c91ddaae09a8
\.
COPY public.tag (id) FROM stdin;
512030618092801
512030618092802
512030618092803
512030618092804
512030618092805
\.
SELECT pg_catalog.setval('public."Odd one"', 135884273558224895, true);
SELECT pg_catalog.setval('public._idgen_ceiling', 524319361280770047, true);
SELECT pg_catalog.setval('public._idgen_counter_6282791266e5', 20, true);
SELECT pg_catalog.setval('public._idgen_counter_bd26feba4f9e', 612, true);
SELECT pg_catalog.setval('public._idgen_counter_ef45ed2e877c', 7, false);
SELECT pg_catalog.setval('public._idgen_counter_f852243af92c', 144115188075855873, true);
SELECT pg_catalog.setval('public.tag_id_seq', 1, false);
SELECT pg_catalog.setval('public.tag_id_snowflake', 512030626234367, true);
SELECT pg_catalog.setval('shard7.ids', 4059862437397004287, true);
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
GRANT USAGE ON SCHEMA shard7 TO app;
GRANT ALL ON FUNCTION public._idgen_serve(request text) TO app;
GRANT ALL ON FUNCTION public.range_next(name text) TO app;
REVOKE ALL ON FUNCTION public.short_code(n bigint, key bytea, len integer, alphabet text) FROM PUBLIC;
GRANT ALL ON FUNCTION public.snowflake_next(shard_id bigint) TO app;
GRANT USAGE ON SEQUENCE public."Odd one" TO app;
GRANT SELECT ON SEQUENCE public._idgen_counter_6282791266e5 TO pg_database_owner;
GRANT SELECT ON SEQUENCE public._idgen_counter_bd26feba4f9e TO pg_database_owner;
GRANT SELECT ON SEQUENCE public._idgen_counter_ef45ed2e877c TO pg_database_owner;
GRANT SELECT ON SEQUENCE public._idgen_counter_f852243af92c TO pg_database_owner;
GRANT SELECT ON TABLE public.idgen_leases TO watcher;
GRANT USAGE ON SEQUENCE shard7.ids TO app;
GRANT SELECT,INSERT ON TABLE public.photo TO app;
