-- The portable edition's functions that advance and rewind its generators.

-- Returns the ceiling of a layout's generator: no ID that it has issued is higher. Returns 0 if it
-- has issued none.
CREATE OR REPLACE FUNCTION @helpers@._idgen_ceiling_of(layout text) RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    fields record := @helpers@._idgen_fields(layout);
    g constant int := (@helpers@._idgen_numbers_of(fields))[12];
    elapsed_ms constant bigint := @helpers@._idgen_last_tick_ms(g) - fields.epoch_ms;
BEGIN
    IF elapsed_ms >= 0 THEN
        RETURN least(elapsed_ms / fields.unit_ms, fields.max_id >> fields.low_bits)
               << fields.low_bits | ((1::bigint << fields.low_bits) - 1);
    END IF;
    RETURN 0;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_ceiling_of(text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @helpers@._idgen_advance_layout(layout text, past bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    fields record := @helpers@._idgen_fields(layout);
    unit constant bigint := @helpers@._idgen_check_id(past, fields.max_id) >> fields.low_bits;
    own constant int := (@helpers@._idgen_numbers_of(fields))[12];
BEGIN
    -- Nothing in an ID tells idgen from routed, which have the first two generators.
    PERFORM @helpers@._idgen_move_to(g, fields.epoch_ms + (unit + 1) * fields.unit_ms,
                                     'advance'::text)
    FROM @helpers@._idgen_each_generator() AS g WHERE g = own OR greatest(g, own) <= 2;
END
$$;

-- Returns the latest time that a generator can be advanced to and still issue IDs.
CREATE OR REPLACE FUNCTION @helpers@._idgen_latest_time() RETURNS timestamptz
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    rule record := @helpers@._idgen_clock_rule();
BEGIN
    IF rule.lead_ms = 'infinity' THEN
        RETURN 'infinity';
    END IF;
    RETURN clock_timestamp() + (rule.lead_ms + rule.wait_ms) * interval '1 ms';
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_advance_as(layout text, past bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @helpers@._idgen_vet_caller('snowflake_advance_as'::text);
    PERFORM @helpers@._idgen_advance_layout(layout, past);
    IF @extschema@.timestamp_of(past, layout) > @helpers@._idgen_latest_time() THEN
        RAISE WARNING 'snowflake % is far ahead of the clock', past
            USING HINT = 'Calls will fail until the clock has caught up.';
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_advance(past bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @helpers@._idgen_vet_caller('snowflake_advance'::text);
    PERFORM @extschema@.snowflake_advance_as('idgen'::text, past);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_rewind() RETURNS timestamptz
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- A burst of calls can put a generator this far ahead, so we rewind only a larger lead.
    ordinary_lead_ms constant bigint := 3000;
    old_time constant timestamptz := (
        SELECT greatest(to_timestamp(max(@helpers@._idgen_last_tick_ms(g)) / 1000.0),
                        @extschema@.timestamp_of(0::bigint, 'idgen'::text))
        FROM @helpers@._idgen_each_generator() AS g);
BEGIN
    PERFORM @helpers@._idgen_vet_caller('snowflake_rewind'::text);
    PERFORM @helpers@._idgen_move_to(g, @helpers@._idgen_now_ms() + 1, 'rewind'::text)
    FROM @helpers@._idgen_each_generator() AS g
    WHERE @helpers@._idgen_last_tick_ms(g) > @helpers@._idgen_now_ms() + ordinary_lead_ms;
    RAISE WARNING 'the generators are now at most 3 s ahead of the clock' USING
        DETAIL = 'IDs that were issued while the clock was ahead can be issued again '
                 'when it reaches their times.';
    RETURN old_time;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.idgen_version() RETURNS text
    LANGUAGE sql STABLE PARALLEL SAFE
RETURN '@version@ (portable)';
