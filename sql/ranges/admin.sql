-- Creating, altering and dropping counters.

-- Returns idgen.namespace. Raises an error in a read-only transaction, in a database that takes its
-- ranges from a coordinator, and for an invalid name.
CREATE OR REPLACE FUNCTION @helpers@._idgen_counter_namespace(caller text, name text) RETURNS text
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_counter_namespace';

-- Validates a counter's definition, and returns it with max_value moved into its data centre's
-- block, which is the 2^56 values that start at datacenter * 2^56.
CREATE OR REPLACE FUNCTION @helpers@._idgen_counter_checked(counter _idgen.counter_definition)
    RETURNS _idgen.counter_definition
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    block_size constant bigint := 1::bigint << 56;
    block_start constant bigint := counter.datacenter * block_size;
    block_end constant bigint := block_start + (block_size - 1);
    problem text;
BEGIN
    IF counter.datacenter IS NOT NULL THEN
        counter.max_value := CASE
            WHEN counter.max_value = 9223372036854775807 THEN block_end
            WHEN counter.max_value < block_size THEN block_start + counter.max_value
            ELSE counter.max_value END;
    END IF;
    problem := CASE
        WHEN counter.max_value > block_end THEN format(
            'max_value must be at most %s, where the block of datacenter %s ends, not %s',
            block_end, counter.datacenter, counter.max_value)
        WHEN counter.max_value < counter.min_value THEN format(
            'max_value must be at least min_value, %s, not %s',
            counter.min_value, counter.max_value)
        WHEN counter.step < 1 THEN format('step must be at least 1, not %s', counter.step)
        WHEN counter.max_claim < counter.step THEN format(
            'max_claim must be at least step, %s, not %s', counter.step, counter.max_claim)
    END;
    IF problem IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = problem;
    END IF;
    RETURN counter;
END
$$;

-- Returns a counter's row, and blocks claims on that counter until this transaction ends.
CREATE OR REPLACE FUNCTION @helpers@._idgen_counter_held(caller text, counter text)
    RETURNS _idgen.counters
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    space constant text := @helpers@._idgen_counter_namespace(caller, coalesce(counter, ''));
    held _idgen.counters;
BEGIN
    SELECT * INTO held FROM _idgen.counters WHERE namespace = space AND name = counter FOR UPDATE;
    IF NOT FOUND THEN
        RAISE undefined_object USING
            MESSAGE = format('counter "%s" does not exist in namespace "%s"', counter, space);
    END IF;
    PERFORM @helpers@._idgen_counter_hold(held.seq::regclass);
    RETURN held;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.range_create(
    name text, min_value bigint DEFAULT 1, max_value bigint DEFAULT 9223372036854775807,
    step int DEFAULT 1000, max_claim bigint DEFAULT 10000000, datacenter int DEFAULT NULL)
    RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    space constant text :=
        @helpers@._idgen_counter_namespace('range_create'::text, coalesce(name, ''));
    lowest constant bigint := CASE WHEN datacenter IS NULL THEN -9223372036854775807 ELSE 0 END;
    highest constant bigint :=
        CASE WHEN datacenter IS NULL THEN 9223372036854775807 ELSE (1::bigint << 56) - 1 END;
    problem constant text := CASE
        WHEN num_nulls(min_value, max_value, step, max_claim) > 0 THEN
            'min_value, max_value, step and max_claim must not be null'
        WHEN datacenter NOT BETWEEN 0 AND 127 THEN
            format('datacenter must be between 0 and 127, not %s', datacenter)
        WHEN min_value NOT BETWEEN lowest AND highest THEN
            format('min_value must be between %s and %s, not %s', lowest, highest, min_value)
    END;
    counter _idgen.counter_definition;
BEGIN
    IF problem IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = problem;
    END IF;
    counter := ROW(space, name, NULL, coalesce(datacenter::bigint << 56, 0) + min_value,
                   max_value, step, max_claim, datacenter);
    counter.seq := @helpers@._idgen_counter_sequence_name(space, name, counter.min_value);
    PERFORM @helpers@._idgen_counter_add(@helpers@._idgen_counter_checked(counter));
EXCEPTION WHEN unique_violation OR duplicate_table THEN
    RAISE duplicate_object USING
        MESSAGE = format('counter "%s" already exists in namespace "%s"', name, space),
        HINT = 'Retune it with range_alter().';
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.range_alter(
    name text, max_value bigint DEFAULT NULL, step int DEFAULT NULL, max_claim bigint DEFAULT NULL)
    RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old constant _idgen.counters := @helpers@._idgen_counter_held('range_alter'::text, name);
    used constant bigint := @helpers@._idgen_counter_used(old.seq::regclass);
    altered _idgen.counter_definition;
BEGIN
    altered := ROW(old.namespace, old.name, NULL, old.min_value, coalesce(max_value, old.max_value),
                   coalesce(step, old.step), coalesce(max_claim, old.max_claim), old.datacenter);
    altered := @helpers@._idgen_counter_checked(altered);
    IF altered.max_value < used THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            'max_value must be at least %s, which has been handed out, not %s',
            used, altered.max_value);
    END IF;
    UPDATE _idgen.counters
    SET max_value = altered.max_value, step = altered.step, max_claim = altered.max_claim
    WHERE seq = old.seq;
    IF EXISTS (SELECT FROM pg_sequence WHERE seqrelid = old.seq) THEN
        PERFORM @helpers@._idgen_counter_describe(old.seq::regclass);
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.range_drop(name text) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    counter constant _idgen.counters := @helpers@._idgen_counter_held('range_drop'::text, name);
BEGIN
    DELETE FROM _idgen.counters WHERE seq = counter.seq;
    -- This also deletes rows left by claims that committed after an earlier counter was dropped.
    DELETE FROM _idgen.ledger WHERE seq NOT IN (SELECT seq FROM _idgen.counters);
    IF EXISTS (SELECT FROM pg_sequence WHERE seqrelid = counter.seq) THEN
        EXECUTE format('DROP SEQUENCE %s', counter.seq::regclass);
    END IF;
END
$$;
