-- Counters, and the ranges cut from them.

CREATE OR REPLACE FUNCTION @extschema@.range_next(name text) RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_range_next';
COMMENT ON FUNCTION @extschema@.range_next(text) IS
    'The next value from the ranges that this database holds';

CREATE OR REPLACE FUNCTION @extschema@.range_claim(name text, size bigint)
    RETURNS TABLE (first_id bigint, last_id bigint)
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE ROWS 1 AS 'MODULE_PATHNAME', 'idgen_range_claim';
COMMENT ON FUNCTION @extschema@.range_claim(text, bigint) IS
    'Takes a range from a counter for good';

CREATE OR REPLACE FUNCTION @extschema@.range_advance(name text, past bigint) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_range_advance';
COMMENT ON FUNCTION @extschema@.range_advance(text, bigint) IS
    'Makes every later range of a counter start above a value';

-- How far a counter's sequence has been handed out; NULL while DDL has it locked.
CREATE OR REPLACE FUNCTION @extschema@._idgen_counter_used(seq regclass) RETURNS bigint
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_counter_used';

-- If this database has yet to issue `value` from a range that it holds: its next value.
CREATE OR REPLACE FUNCTION @extschema@._idgen_next_in_hand(seq regclass, value bigint)
    RETURNS bigint
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_next_in_hand';

-- Writes the ledger, and keeps a counter's latest 1,000 claims. It never waits for another claim.
CREATE OR REPLACE FUNCTION @extschema@._idgen_record(
    counter oid, first_id bigint, last_id bigint, holder text)
    RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    client constant text := concat_ws(' ',
        session_user || '@' || coalesce(host(inet_client_addr()), 'local'),
        nullif(current_setting('application_name'), ''));
BEGIN
    INSERT INTO _idgen.ledger
    VALUES (counter, first_id, last_id, coalesce(nullif(holder, ''), client), clock_timestamp());
    -- Reading the ledger can fail a serializable transaction at its commit, so few trim it.
    IF current_setting('transaction_isolation') = 'serializable'
       AND get_byte(uuid_send(gen_random_uuid()), 0) >= 4 THEN
        RETURN;
    END IF;
    DECLARE
        oldest_kept bigint := (SELECT l.first_id FROM _idgen.ledger l WHERE seq = counter
                               ORDER BY 1 DESC OFFSET 999 LIMIT 1);
    BEGIN
        DELETE FROM _idgen.ledger WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM _idgen.ledger l
            WHERE seq = counter AND l.first_id < oldest_kept FOR UPDATE SKIP LOCKED));
    EXCEPTION WHEN serialization_failure THEN
        NULL;  -- A claim since our snapshot has done the trimming.
    END;
END
$$;

CREATE OR REPLACE VIEW @extschema@.idgen_counters AS
SELECT namespace, name, min_value, max_value, step, max_claim, datacenter,
       CASE WHEN used < max_value THEN used + 1 END AS next_value,
       max_value::numeric - used AS remaining
FROM _idgen.counters, @extschema@._idgen_counter_used(seq::regclass) AS used;
COMMENT ON VIEW @extschema@.idgen_counters IS
    'The counters of this coordinator, and what is left of each';

CREATE OR REPLACE VIEW @extschema@.idgen_ranges AS
SELECT namespace, name, first_id, last_id, holder, claimed_at
FROM _idgen.ledger JOIN _idgen.counters USING (seq);
COMMENT ON VIEW @extschema@.idgen_ranges IS
    'Who took which range, and when: the latest 1,000 of each counter';
