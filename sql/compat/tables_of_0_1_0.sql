-- Views with the names and columns of 0.1.0's tables, plus the column was_replica. A dump of 0.1.0
-- copies its rows into them; see dumps_of_0_1_0.sql. OFFSET 0 prevents updates through them.
CREATE OR REPLACE VIEW @extschema@._idgen_generators AS
SELECT format('%I.%I', nspname, relname) COLLATE "C" AS seq, layout, shard_id,
       false AS was_replica
FROM _idgen.generators
JOIN pg_class c ON c.oid = seq JOIN pg_namespace n ON n.oid = relnamespace
OFFSET 0;
GRANT SELECT ON TABLE @extschema@._idgen_generators TO PUBLIC;
GRANT INSERT ON TABLE @extschema@._idgen_generators TO pg_database_owner;
-- REFERENCES allows nothing on a view. But GRANT ... ON ALL TABLES IN SCHEMA fails, rather than
-- warns, if the role that runs it has no privilege at all on one of them. So we grant this on each.
GRANT REFERENCES ON TABLE @extschema@._idgen_generators TO PUBLIC;

CREATE OR REPLACE VIEW @extschema@._idgen_counters AS
SELECT namespace, name, format('%I.%I', nspname, relname) COLLATE "C" AS seq,
       min_value, max_value, step, max_claim, datacenter, false AS was_replica
FROM _idgen.counters
JOIN pg_class c ON c.oid = seq JOIN pg_namespace n ON n.oid = relnamespace
OFFSET 0;
GRANT SELECT, INSERT ON TABLE @extschema@._idgen_counters TO pg_database_owner;
GRANT REFERENCES ON TABLE @extschema@._idgen_counters TO PUBLIC;

CREATE OR REPLACE VIEW @extschema@._idgen_ledger AS
SELECT format('%I.%I', nspname, relname) COLLATE "C" AS seq, first_id, last_id, holder, claimed_at,
       false AS was_replica
FROM _idgen.ledger
JOIN pg_class c ON c.oid = seq JOIN pg_namespace n ON n.oid = relnamespace
OFFSET 0;
GRANT SELECT, INSERT ON TABLE @extschema@._idgen_ledger TO pg_database_owner;
GRANT REFERENCES ON TABLE @extschema@._idgen_ledger TO PUBLIC;

CREATE OR REPLACE VIEW @extschema@._idgen_leases AS
SELECT *, false AS was_replica FROM _idgen.leases OFFSET 0;
GRANT SELECT, INSERT ON TABLE @extschema@._idgen_leases TO pg_database_owner;
GRANT REFERENCES ON TABLE @extschema@._idgen_leases TO PUBLIC;
