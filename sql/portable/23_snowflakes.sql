-- Issuing snowflakes, and looking after their generators.

-- The default layout's ID, if `tick` may be kept and is of this very millisecond. The planner puts
-- this body in place of the call.
CREATE OR REPLACE FUNCTION @extschema@._idgen_id_if_current(
    version bigint, tick bigint, shard_id bigint) RETURNS bigint
    LANGUAGE sql VOLATILE
RETURN CASE WHEN tick >> 10 = @extschema@._idgen_now_ms() - 1735689600000 AND tick < 1::bigint << 50
             AND @extschema@._idgen_no_move_since(version)
            THEN tick >> 10 << 23 | (shard_id << 10) | (tick & 1023) END;

-- A SET clause would cost as much as all the rest. So every name is qualified, and the operators
-- are in the function above, whose body was parsed when it was made.
CREATE OR REPLACE FUNCTION @extschema@.snowflake_next() RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER AS $$
DECLARE
    version bigint := pg_catalog.pg_sequence_last_value('_idgen.version');
    tick bigint := pg_catalog.nextval('_idgen.tick_idgen');
BEGIN
    RETURN coalesce(
        @extschema@._idgen_id_if_current(version, tick, @extschema@._idgen_planned_shard()::bigint),
        @extschema@._idgen_issue('idgen'::pg_catalog.text, NULL::bigint, version));
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next(shard_id bigint) RETURNS bigint
    LANGUAGE sql VOLATILE STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN @extschema@._idgen_issue('idgen'::text, shard_id, NULL::bigint);

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next_as(layout text) RETURNS bigint
    LANGUAGE sql VOLATILE STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN @extschema@._idgen_issue(layout, NULL::bigint, NULL::bigint);

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next_as(layout text, shard_id bigint)
    RETURNS bigint
    LANGUAGE sql VOLATILE STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN @extschema@._idgen_issue(layout, shard_id, NULL::bigint);

-- No ID of the generator for a layout is above this. 0 if it has issued none.
CREATE OR REPLACE FUNCTION @extschema@._idgen_ceiling_of(layout text) RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @extschema@._idgen_layout(layout);
    sequence constant regclass := @extschema@._idgen_tick_sequence(l, false);
    unit constant bigint := CASE
        WHEN sequence IS NOT NULL THEN pg_sequence_last_value(sequence) >> l.sequence_bits
        ELSE @extschema@._idgen_unit_at(l, pg_sequence_last_value('_idgen.other_layouts')) END;
BEGIN
    IF unit >= 0 THEN
        RETURN least(unit, l.max_id >> l.low_bits) << l.low_bits | ((1::bigint << l.low_bits) - 1);
    END IF;
    RETURN 0;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_advance_layout(layout text, past bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @extschema@._idgen_layout(layout);
    unit constant bigint := @extschema@._idgen_check_id(past, l.max_id) >> l.low_bits;
    sequence regclass := @extschema@._idgen_tick_sequence(l, true);
    target bigint := unit << l.sequence_bits | ((1::bigint << l.sequence_bits) - 1);
BEGIN
    IF sequence IS NULL THEN
        sequence := '_idgen.other_layouts';
        target := l.epoch_ms + unit * l.unit_ms;
    END IF;
    BEGIN
        PERFORM @extschema@._idgen_begin_move();
        PERFORM setval(sequence, greatest(pg_sequence_last_value(sequence), target));
        PERFORM @extschema@._idgen_end_move();
    EXCEPTION WHEN SQLSTATE 'IDGEN' THEN
        RETURN;
    END;
END
$$;

-- The latest time that a generator can be advanced to and still issue.
CREATE OR REPLACE FUNCTION @extschema@._idgen_clock_reach() RETURNS timestamptz
    LANGUAGE plpgsql VOLATILE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    rule record := @extschema@._idgen_clock_rule();
BEGIN
    IF rule.lead_ms = 'infinity' THEN
        RETURN 'infinity';
    END IF;
    RETURN clock_timestamp() + (rule.lead_ms + rule.wait_ms) * interval '1 ms';
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_advance(past bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @extschema@._idgen_advance_layout('idgen'::text, past);
    IF @extschema@.timestamp_of(past) > @extschema@._idgen_clock_reach() THEN
        RAISE WARNING 'snowflake % is far ahead of the clock', past
            USING HINT = 'Calls will fail until the clock has caught up.';
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_rewind() RETURNS timestamptz
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- A burst can put a generator this far ahead; only more is a leap to rewind.
    ordinary_lead_ms constant bigint := 3000;
    old_time constant timestamptz :=
        @extschema@.timestamp_of(@extschema@._idgen_ceiling_of('idgen'::text));
    now_ms bigint;
    g record;
BEGIN
    PERFORM @extschema@._idgen_begin_move();
    now_ms := @extschema@._idgen_now_ms();
    FOR g IN
        SELECT to_regclass('_idgen.tick_' || key) AS sequence, (value -> 0)::bigint AS epoch_ms,
               (value -> 1)::int AS unit_ms, (value -> 4)::int AS sequence_bits
        FROM jsonb_each(@extschema@._idgen_presets())
        UNION ALL
        SELECT to_regclass('_idgen.tick_' || place),
               pg_sequence_last_value(to_regclass('_idgen.epoch_' || place)),
               (fields >> 17)::int, (fields >> 1 & 31)::int
        FROM generate_series(1, 8) AS place,
             pg_sequence_last_value(to_regclass('_idgen.fields_' || place)) AS fields
        UNION ALL
        SELECT '_idgen.other_layouts', 0, 1, 0
    LOOP
        IF g.epoch_ms + (pg_sequence_last_value(g.sequence) >> g.sequence_bits) * g.unit_ms
           > now_ms + ordinary_lead_ms THEN
            PERFORM setval(g.sequence,
                ((@extschema@._idgen_unit_at(g, now_ms) + 1) << g.sequence_bits) - 1);
        END IF;
    END LOOP;
    PERFORM @extschema@._idgen_end_move();
EXCEPTION WHEN SQLSTATE 'IDGEN' THEN
    RAISE WARNING 'the ceiling was at %, and is now at most 3 s ahead of the clock', old_time USING
        DETAIL = 'IDs that were issued while the clock was ahead can be issued again '
                 'when it reaches their times.';
    RETURN old_time;
END
$$;

-- No sequence is a named generator in this edition.
CREATE OR REPLACE FUNCTION @extschema@._idgen_registration(
    seq regclass, OUT layout text, OUT shard_id int)
    LANGUAGE sql IMMUTABLE
BEGIN ATOMIC
    SELECT NULL::text, NULL::int;
END;

CREATE OR REPLACE FUNCTION @extschema@._idgen_database_shard() RETURNS int
    LANGUAGE sql VOLATILE
RETURN @extschema@.current_shard_id();

-- The call that issues in a layout.
CREATE OR REPLACE FUNCTION @extschema@._idgen_layout_label(layout text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name constant text := coalesce((@extschema@._idgen_layout(layout)).preset,
                                   (@extschema@.snowflake_layout(layout)).spec);
BEGIN
    RETURN CASE name WHEN 'idgen' THEN 'snowflake_next()'
                     ELSE format('snowflake_next_as(%L)', name) END;
END
$$;
