-- Moves the tables and the ceiling of 0.1.0 from the extension's schema to _idgen. They are moved
-- and not copied, so that their values and their grants stay.

-- The columns "seq" change their type, which PostgreSQL refuses while a view or a function's body
-- uses them. The views are replaced again further on.
CREATE OR REPLACE VIEW @extschema@.idgen_counters AS
SELECT namespace, name, min_value, max_value, step, max_claim, datacenter,
       NULL::bigint AS next_value, NULL::numeric AS remaining
FROM @extschema@._idgen_counters;
CREATE OR REPLACE VIEW @extschema@.idgen_ranges AS
SELECT namespace, name, first_id, last_id, holder, claimed_at
FROM @extschema@._idgen_ledger, @extschema@._idgen_counters;
DO $$
BEGIN
    EXECUTE (
        SELECT 'DROP FUNCTION ' || string_agg(oid::regprocedure::text, ', ') FROM pg_proc
        WHERE oid = ANY (current_setting('idgen_script.earlier_members')::oid[])
          AND starts_with(proname, '_idgen_replaced_') AND prosqlbody IS NOT NULL);
END
$$;
-- state/triggers.sql creates this again.
DROP TRIGGER _idgen_counter_added ON @extschema@._idgen_counters;

-- No function undoes pg_extension_config_dump().
UPDATE pg_extension SET extconfig = NULL, extcondition = NULL WHERE extname = 'idgen';

ALTER SEQUENCE @extschema@._idgen_ceiling SET SCHEMA _idgen;
ALTER TABLE @extschema@._idgen_generators SET SCHEMA _idgen;
ALTER TABLE @extschema@._idgen_counters SET SCHEMA _idgen;
ALTER TABLE @extschema@._idgen_ledger SET SCHEMA _idgen;
ALTER TABLE @extschema@._idgen_leases SET SCHEMA _idgen;

-- Takes the prefix off their names, and off those of their indexes.
DO $$
DECLARE
    old_name name;
BEGIN
    FOR old_name IN SELECT relname FROM pg_class WHERE relnamespace = '_idgen'::regnamespace LOOP
        EXECUTE format('ALTER TABLE _idgen.%I RENAME TO %I',
                       old_name, substr(old_name, length('_idgen_') + 1));
    END LOOP;
END
$$;

ALTER TABLE _idgen.generators ALTER COLUMN seq TYPE oid;
ALTER TABLE _idgen.counters ALTER COLUMN seq TYPE oid, ADD COLUMN floor bigint;
ALTER TABLE _idgen.ledger ALTER COLUMN seq TYPE oid;
CREATE INDEX leases_run ON _idgen.leases (namespace, run);
CREATE SEQUENCE _idgen.handover AS bigint MINVALUE 0;
