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

-- Writes the ledger, and keeps a counter's latest 1,000 claims. It never waits for another claim.
CREATE OR REPLACE FUNCTION @extschema@._idgen_record(
    counter oid, first_id bigint, last_id bigint, holder text)
    RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO @extschema@._idgen_ledger
    VALUES (counter, first_id, last_id,
            coalesce(nullif(holder, ''),
                     concat_ws(' ', session_user || '@' || coalesce(host(inet_client_addr()), 'local'),
                               nullif(current_setting('application_name'), ''))),
            clock_timestamp());
    -- Reading the ledger can fail a serializable transaction at its commit, so few of those trim it.
    IF current_setting('transaction_isolation') = 'serializable' AND get_byte(uuid_send(gen_random_uuid()), 0) >= 4 THEN
        RETURN;
    END IF;
    DECLARE
        oldest_kept bigint := (
            SELECT l.first_id FROM @extschema@._idgen_ledger l WHERE seq = counter ORDER BY 1 DESC OFFSET 999 LIMIT 1);
    BEGIN
        DELETE FROM @extschema@._idgen_ledger WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM @extschema@._idgen_ledger l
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
FROM @extschema@._idgen_counters, @extschema@._idgen_counter_used(seq) AS used;
COMMENT ON VIEW @extschema@.idgen_counters IS
    'The counters of this coordinator, and what is left of each';

CREATE OR REPLACE VIEW @extschema@.idgen_ranges AS
SELECT namespace, name, first_id, last_id, holder, claimed_at
FROM @extschema@._idgen_ledger JOIN @extschema@._idgen_counters USING (seq);
COMMENT ON VIEW @extschema@.idgen_ranges IS
    'Who took which range, and when: the latest 1,000 of each counter';
