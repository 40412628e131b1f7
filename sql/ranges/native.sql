-- The functions that take values and ranges from counters, and the views of counters and ranges.

CREATE OR REPLACE FUNCTION @extschema@.range_next(name text) RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_range_next';

CREATE OR REPLACE FUNCTION @extschema@.range_claim(name text, size bigint)
    RETURNS TABLE (first_id bigint, last_id bigint)
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE ROWS 1 AS 'MODULE_PATHNAME', 'idgen_range_claim';

CREATE OR REPLACE FUNCTION @extschema@.range_advance(name text, past bigint) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_range_advance';

-- Returns the highest value allocated from a counter's sequence, or NULL while DDL has it locked.
CREATE OR REPLACE FUNCTION @helpers@._idgen_counter_used(seq regclass) RETURNS bigint
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_counter_used';
GRANT EXECUTE ON FUNCTION @helpers@._idgen_counter_used(regclass) TO pg_monitor;

-- Returns the lowest value that this database has claimed from a counter and not yet used, provided
-- that `value` is also claimed and unused. Otherwise returns NULL.
CREATE OR REPLACE FUNCTION @helpers@._idgen_next_in_hand(seq regclass, value bigint)
    RETURNS bigint
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_next_in_hand';

CREATE OR REPLACE VIEW @extschema@.idgen_counters AS
SELECT namespace, name, min_value, max_value, step, max_claim, datacenter,
       CASE WHEN used < max_value THEN used + 1 END AS next_value,
       max_value::numeric - used AS remaining
FROM _idgen.counters, @helpers@._idgen_counter_used(seq::regclass) AS used;
COMMENT ON VIEW @extschema@.idgen_counters IS
    'The counters of this coordinator, and what is left of each';
GRANT SELECT ON TABLE @extschema@.idgen_counters TO pg_monitor;

CREATE OR REPLACE VIEW @extschema@.idgen_ranges AS
SELECT namespace, name, first_id, last_id, holder, claimed_at
FROM _idgen.ledger JOIN _idgen.counters USING (seq);
COMMENT ON VIEW @extschema@.idgen_ranges IS
    'Who took which range, and when: the latest 1,000 of each counter';
GRANT SELECT ON TABLE @extschema@.idgen_ranges TO pg_monitor;
