-- The portable edition's functions that issue snowflakes and manage their generators.
-- portable_ticks.sql has the algorithm.

-- Create the functions that issue snowflakes, from the templates in portable_presets.sql.
DO $$
DECLARE
    presets constant text[] := ARRAY(SELECT jsonb_object_keys(@helpers@._idgen_presets()));
    check_caller constant text :=
        'may_call := %s._idgen_check_caller(%L::pg_catalog.text); ';
BEGIN
    PERFORM @helpers@._idgen_create_issuer(signature, code, slow_arguments) FROM (VALUES
        ('snowflake_next()',
         @helpers@._idgen_preset_code('idgen'::text, 'NULL::bigint'::text),
         $a$'idgen'::pg_catalog.text, NULL::bigint$a$),
        ('snowflake_next(shard_id bigint)',
         format(check_caller, '@extschema@', 'snowflake_next')
         || @helpers@._idgen_preset_code('idgen'::text, 'shard_id'::text),
         $a$'idgen'::pg_catalog.text, shard_id$a$),
        ('snowflake_next_as(layout text)',
         @helpers@._idgen_presets_code(presets, 'NULL::bigint'::text),
         'layout, NULL::bigint'),
        ('snowflake_next_as(layout text, shard_id bigint)',
         format(check_caller, '@extschema@', 'snowflake_next_as')
         || @helpers@._idgen_presets_code(presets, 'shard_id'::text),
         'layout, shard_id'),
        ('snowflake_next_for(shard_id bigint)',
         @helpers@._idgen_preset_code('routed'::text, 'shard_id'::text),
         $a$'routed'::pg_catalog.text, shard_id$a$),
        ('snowflake_next_for(shard_id bigint, layout text)',
         @helpers@._idgen_presets_code('{routed}'::text[], 'shard_id'::text),
         '@helpers@._idgen_with_node(layout), shard_id')
    ) AS issuers (signature, code, slow_arguments);
END
$$;

-- Returns the ceiling of a layout's generator: no ID that it has issued is higher. Returns 0 if it
-- has issued none.
CREATE OR REPLACE FUNCTION @helpers@._idgen_ceiling_of(layout text) RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    fields record := @helpers@._idgen_fields(layout);
    unit constant bigint := @helpers@._idgen_unit_at(
        fields, @helpers@._idgen_last_ms(@helpers@._idgen_generator_for(fields)));
BEGIN
    IF unit >= 0 THEN
        RETURN least(unit, fields.max_id >> fields.low_bits) << fields.low_bits
             | ((1::bigint << fields.low_bits) - 1);
    END IF;
    RETURN 0;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_ceiling_of(text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @helpers@._idgen_advance_layout(layout text, past bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    fields record := @helpers@._idgen_fields(layout);
    unit constant bigint := @helpers@._idgen_check_id(past, fields.max_id) >> fields.low_bits;
    generator record := @helpers@._idgen_generator_for(fields);
    to_ms constant bigint := fields.epoch_ms + (unit + 1) * fields.unit_ms;
BEGIN
    PERFORM @helpers@._idgen_move(generator, to_ms, 'advance'::text);
    -- Nothing in an ID tells idgen from routed.
    IF generator.parity IS NOT NULL THEN
        PERFORM @helpers@._idgen_move(@helpers@._idgen_generator_for(@helpers@._idgen_fields(
            CASE generator.parity WHEN 0 THEN 'routed' ELSE 'idgen' END)), to_ms, 'advance'::text);
    END IF;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_advance_layout(text, bigint) TO PUBLIC;

-- Returns the latest time that a generator can be advanced to and still issue IDs.
CREATE OR REPLACE FUNCTION @helpers@._idgen_latest_time() RETURNS timestamptz
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    rule record := @helpers@._idgen_clock_rule();
BEGIN
    IF rule.lead_ms = 'infinity' THEN
        RETURN 'infinity';
    END IF;
    RETURN clock_timestamp() + (rule.lead_ms + rule.wait_ms) * interval '1 ms';
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_latest_time() TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_advance_as(layout text, past bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @helpers@._idgen_check_caller('snowflake_advance_as'::text);
    PERFORM @helpers@._idgen_advance_layout(layout, past);
    IF @extschema@.timestamp_of(past, layout) > @helpers@._idgen_latest_time() THEN
        RAISE WARNING 'snowflake % is far ahead of the clock', past
            USING HINT = 'Calls will fail until the clock has caught up.';
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_advance(past bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @helpers@._idgen_check_caller('snowflake_advance'::text);
    PERFORM @extschema@.snowflake_advance_as('idgen'::text, past);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_rewind() RETURNS timestamptz
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- A burst of calls can put a generator this far ahead, so we rewind only a larger lead.
    ordinary_lead_ms constant bigint := 3000;
    old_time constant timestamptz :=
        @extschema@.timestamp_of(@helpers@._idgen_ceiling_of('idgen'::text));
    layout text;
    generator record;
BEGIN
    PERFORM @helpers@._idgen_check_caller('snowflake_rewind'::text);
    FOR layout IN SELECT * FROM @helpers@._idgen_layout_of_each_generator() LOOP
        generator := @helpers@._idgen_generator_for(@helpers@._idgen_fields(layout));
        -- A generator that layouts share (a class) takes over 0.2.0's state when it is first moved.
        -- So we move it before we read its time.
        IF generator.class IS NOT NULL THEN
            PERFORM @helpers@._idgen_move(generator, 0::bigint, 'advance'::text);
        END IF;
        IF @helpers@._idgen_last_ms(generator) > @helpers@._idgen_now_ms() + ordinary_lead_ms THEN
            PERFORM @helpers@._idgen_move(
                generator, @helpers@._idgen_now_ms() + generator.period_ms, 'rewind'::text);
        END IF;
    END LOOP;
    RAISE WARNING 'the ceiling was at %, and is now at most 3 s ahead of the clock', old_time USING
        DETAIL = 'IDs that were issued while the clock was ahead can be issued again '
                 'when it reaches their times.';
    RETURN old_time;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.idgen_version() RETURNS text
    LANGUAGE sql STABLE PARALLEL SAFE
RETURN '@version@ (portable)';
