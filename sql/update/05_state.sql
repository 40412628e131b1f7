-- From what 0.1.0 stored to what sql/native/05_state.sql makes. The objects are moved and not
-- copied, so their values, their grants and whatever refers to them stay.

-- What uses the tables' types or their columns "seq" makes way, and is made again further on.
DROP FUNCTION @extschema@._idgen_schema_findings(text, jsonb), @extschema@._idgen_defaults(),
    @extschema@._idgen_counter_checked(@extschema@._idgen_counters),
    @extschema@._idgen_counter_held(text, text);
CREATE OR REPLACE VIEW @extschema@.idgen_counters AS
SELECT namespace, name, min_value, max_value, step, max_claim, datacenter,
       NULL::bigint AS next_value, NULL::numeric AS remaining
FROM @extschema@._idgen_counters;
CREATE OR REPLACE VIEW @extschema@.idgen_ranges AS
SELECT namespace, name, first_id, last_id, holder, claimed_at
FROM @extschema@._idgen_ledger, @extschema@._idgen_counters;

-- There is no function that undoes pg_extension_config_dump().
UPDATE pg_extension SET extconfig = NULL, extcondition = NULL WHERE extname = 'idgen';

ALTER SEQUENCE @extschema@._idgen_ceiling SET SCHEMA _idgen;
ALTER TABLE @extschema@._idgen_generators SET SCHEMA _idgen;
ALTER TABLE @extschema@._idgen_counters SET SCHEMA _idgen;
ALTER TABLE @extschema@._idgen_ledger SET SCHEMA _idgen;
ALTER TABLE @extschema@._idgen_leases SET SCHEMA _idgen;

-- This renames the indexes too.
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
ALTER TABLE _idgen.counters ALTER COLUMN seq TYPE oid;
ALTER TABLE _idgen.ledger ALTER COLUMN seq TYPE oid;
