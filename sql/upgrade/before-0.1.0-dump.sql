-- Prepares a database for a dump that idgen 0.1.0 made. Run this as a superuser, restore the dump,
-- and then run after-0.1.0-dump.sql. If idgen had a schema of its own, create the extension there
-- first.
--
-- Such a dump copies rows into tables that later releases do not have. This creates plain tables
-- in their place, and the other script hands the rows to idgen.
BEGIN;
CREATE EXTENSION IF NOT EXISTS idgen;
SET LOCAL search_path = pg_catalog, pg_temp;
SELECT set_config('search_path', extnamespace::regnamespace::text || ', pg_temp', true) AS schema
FROM pg_extension WHERE extname = 'idgen';

CREATE SEQUENCE _idgen_ceiling AS bigint MINVALUE 0;
CREATE TABLE _idgen_generators (seq text, layout text, shard_id int);
CREATE TABLE _idgen_counters (LIKE _idgen.counter_definition);
CREATE TABLE _idgen_ledger (
    seq text, first_id bigint, last_id bigint, holder text, claimed_at timestamptz);
CREATE TABLE _idgen_leases (LIKE _idgen.leases);

-- A dump of the data alone calls setval() on each counter's sequence, and does not create it.
CREATE FUNCTION _idgen.create_dumped_sequence() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF to_regclass(NEW.seq) IS NULL THEN
        EXECUTE format('CREATE SEQUENCE %I.%I AS bigint MINVALUE -9223372036854775808 START %s',
                       TG_TABLE_SCHEMA, (parse_ident(NEW.seq))[2], NEW.min_value);
    END IF;
    RETURN NEW;
END
$$;
CREATE TRIGGER create_sequence BEFORE INSERT ON _idgen_counters
    FOR EACH ROW EXECUTE FUNCTION _idgen.create_dumped_sequence();
ALTER TABLE _idgen_counters ENABLE ALWAYS TRIGGER create_sequence;

-- If 0.2.0 or 0.3.0 restored such a dump, their dumps of that database use the old names too. With
-- this trigger disabled, their rows wait in the table until the other script has renamed those.
ALTER TABLE _idgen.dump DISABLE TRIGGER restore_row;
COMMIT;
