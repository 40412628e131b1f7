-- The ceilings of snowflake_next_as(). src/snowflake/pool.rs says how they are used.
DO $$
DECLARE
    sequence_name text;
BEGIN
    FOR sequence_name IN
        SELECT 'layout_' || place || part
        FROM generate_series(1, 16) AS place, unnest(ARRAY['', '_epoch', '_fields']) AS part
    LOOP
        EXECUTE format('CREATE SEQUENCE _idgen.%I AS bigint MINVALUE -9223372036854775808 START 0',
                       sequence_name);
    END LOOP;
END
$$;
CREATE SEQUENCE _idgen.other_layouts AS bigint MINVALUE 0;

-- How a server that shuts down leaves its leases to a standby; see src/coordinator/handover.rs. It
-- vouches for the WAL before it, so no dump may carry it.
CREATE SEQUENCE _idgen.handover AS bigint MINVALUE 0;
CREATE INDEX leases_run ON _idgen.leases (namespace, run);

-- No range is cut at or below this. A restore sets it, since the dump's setval() is still to come.
ALTER TABLE _idgen.counters ADD COLUMN floor bigint;

-- A publication FOR ALL TABLES takes in ours, but another server's generators, counters and
-- leases are not this one's. Replication writes with no query, unlike a connection that has only
-- set session_replication_role, and from outside any trigger.
CREATE OR REPLACE FUNCTION @extschema@._idgen_ignore_replicated() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_query() IS NULL AND pg_trigger_depth() = 1 THEN
        RETURN NULL;
    ELSIF TG_OP = 'DELETE' THEN
        RETURN OLD;
    END IF;
    RETURN NEW;
END
$$;

DO $$
DECLARE
    table_name text;
BEGIN
    FOREACH table_name IN ARRAY '{generators,counters,ledger,leases}'::text[] LOOP
        EXECUTE format('CREATE TRIGGER ignore_replicated
                        BEFORE INSERT OR UPDATE OR DELETE ON _idgen.%I FOR EACH ROW
                        EXECUTE FUNCTION %s._idgen_ignore_replicated()',
                       table_name, '@extschema@');
        EXECUTE format('ALTER TABLE _idgen.%I ENABLE REPLICA TRIGGER ignore_replicated',
                       table_name);
    END LOOP;
END
$$;

-- A dump of 0.1.0 copies its rows into these, which stand where its tables did and have their
-- columns, and one more; see 55_dumps_of_0_1_0.sql. With OFFSET 0, nobody can update through them.
CREATE OR REPLACE VIEW @extschema@._idgen_generators AS
SELECT format('%I.%I', nspname, relname) COLLATE "C" AS seq, layout, shard_id,
       false AS was_replica
FROM _idgen.generators
JOIN pg_class c ON c.oid = seq JOIN pg_namespace n ON n.oid = relnamespace
OFFSET 0;

CREATE OR REPLACE VIEW @extschema@._idgen_counters AS
SELECT namespace, name, format('%I.%I', nspname, relname) COLLATE "C" AS seq,
       min_value, max_value, step, max_claim, datacenter, false AS was_replica
FROM _idgen.counters
JOIN pg_class c ON c.oid = seq JOIN pg_namespace n ON n.oid = relnamespace
OFFSET 0;

CREATE OR REPLACE VIEW @extschema@._idgen_ledger AS
SELECT format('%I.%I', nspname, relname) COLLATE "C" AS seq, first_id, last_id, holder, claimed_at,
       false AS was_replica
FROM _idgen.ledger
JOIN pg_class c ON c.oid = seq JOIN pg_namespace n ON n.oid = relnamespace
OFFSET 0;

CREATE OR REPLACE VIEW @extschema@._idgen_leases AS
SELECT *, false AS was_replica FROM _idgen.leases OFFSET 0;
