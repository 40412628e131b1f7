-- The portable edition's functions that read a snowflake's fields, and build one from its fields.

CREATE OR REPLACE FUNCTION @helpers@._idgen_check_id(id bigint, max_id bigint) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF id < 0 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('snowflake must be 0 or more, not %s', id);
    ELSIF id > max_id THEN
        RAISE numeric_value_out_of_range USING
            MESSAGE = format('snowflake %s is above the layout''s highest ID, %s', id, max_id),
            HINT = 'Pass the layout that the ID was made with.';
    END IF;
    RETURN id;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_check_id(bigint, bigint) TO PUBLIC;

CREATE OR REPLACE FUNCTION @helpers@._idgen_shard_id_of(id bigint, layout text)
    RETURNS int
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    fields record := @helpers@._idgen_fields(layout);
BEGIN
    RETURN @helpers@._idgen_check_id(id, fields.max_id) >> fields.shard_shift
        & ((1::bigint << fields.shard_bits) - 1);
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_shard_id_of(bigint, text) TO PUBLIC;

-- Returns `layout` unchanged. Fails if it has no node bits.
CREATE OR REPLACE FUNCTION @helpers@._idgen_with_node(layout text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    fields record := @helpers@._idgen_fields(layout);
BEGIN
    IF fields.node_bits = 0 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('layout "%s" has no node bits', coalesce(
                fields.preset, (@helpers@._idgen_describe_layout(layout)).spec)),
            HINT = 'Use routed, or another layout that has the field node.';
    END IF;
    RETURN layout;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_with_node(text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @helpers@._idgen_node_of(id bigint, layout text)
    RETURNS int
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    fields record := @helpers@._idgen_fields(@helpers@._idgen_with_node(layout));
BEGIN
    RETURN @helpers@._idgen_check_id(id, fields.max_id) >> fields.node_shift
        & ((1::bigint << fields.node_bits) - 1);
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_node_of(bigint, text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @helpers@._idgen_sequence_of(id bigint, layout text)
    RETURNS int
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    fields record := @helpers@._idgen_fields(layout);
BEGIN
    RETURN @helpers@._idgen_check_id(id, fields.max_id) >> fields.sequence_shift
        & ((1::bigint << fields.sequence_bits) - 1);
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_sequence_of(bigint, text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @helpers@._idgen_timestamp_of(id bigint, layout text)
    RETURNS timestamptz
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    fields record := @helpers@._idgen_fields(layout);
BEGIN
    RETURN @helpers@._idgen_time_at(1000 * (fields.epoch_ms
        + (@helpers@._idgen_check_id(id, fields.max_id) >> fields.low_bits) * fields.unit_ms));
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_timestamp_of(bigint, text) TO PUBLIC;

-- Returns an ID whose layout was not named, or NULL if it is under 2^53. Every serial value and
-- every js53 ID is, and holds no time of the default layout.
CREATE OR REPLACE FUNCTION @helpers@._idgen_dated_id(id bigint) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN CASE WHEN id >> 53 > 0 THEN id
                WHEN id < 0 THEN @helpers@._idgen_check_id(id, 9223372036854775807) END;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_dated_id(bigint) TO PUBLIC;

-- The next four functions hard-code their default layout's numbers, to avoid looking it up.
CREATE OR REPLACE FUNCTION @extschema@.shard_id_of(id bigint) RETURNS int
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN (@helpers@._idgen_check_id(id, 9223372036854775807) >> 10 & 8191)::int;

CREATE OR REPLACE FUNCTION @extschema@.node_of(id bigint) RETURNS int
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN (@helpers@._idgen_check_id(id, 9223372036854775807) >> 5 & 31)::int;

CREATE OR REPLACE FUNCTION @extschema@.sequence_of(id bigint) RETURNS int
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN (@helpers@._idgen_check_id(id, 9223372036854775807) & 1023)::int;

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id bigint) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @helpers@._idgen_time_at((1735689600000 + (@helpers@._idgen_dated_id(id) >> 23)) * 1000);

-- Builds an ID with node 0 from a shard and a tick: a time unit's number with the count below it.
CREATE OR REPLACE FUNCTION @helpers@._idgen_id_of(l record, tick bigint, shard_id bigint)
    RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    counter constant bigint := tick & ((1::bigint << l.sequence_bits) - 1);
BEGIN
    RETURN tick >> l.sequence_bits << l.low_bits
         | (shard_id << l.shard_shift) | (counter << l.sequence_shift);
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_id_of(record, bigint, bigint) TO PUBLIC;

CREATE OR REPLACE FUNCTION @helpers@._idgen_make(
    ts timestamptz, shard_id bigint, sequence bigint, layout text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    fields record := @helpers@._idgen_fields(layout);
    unix_ms constant numeric := @helpers@._idgen_unix_ms(ts);
    ends_ms constant bigint :=
        fields.epoch_ms + ((fields.max_id >> fields.low_bits) + 1) * fields.unit_ms;
    problem text;
BEGIN
    PERFORM @helpers@._idgen_within(
        'shard_id'::text, shard_id, 0::bigint, (1::bigint << fields.shard_bits) - 1);
    PERFORM @helpers@._idgen_within(
        'sequence'::text, sequence, 0::bigint, (1::bigint << fields.sequence_bits) - 1);
    IF unix_ms < fields.epoch_ms OR unix_ms >= ends_ms THEN
        problem := format(
            'time %s is outside the layout, which runs from %s until %s',
            @helpers@._idgen_iso(unix_ms), @helpers@._idgen_iso(fields.epoch_ms::numeric),
            @helpers@._idgen_iso(ends_ms::numeric));
        IF unix_ms >= ends_ms THEN
            RAISE datetime_field_overflow USING MESSAGE = problem;
        END IF;
        RAISE datetime_field_overflow USING MESSAGE = problem,
            HINT = 'For older times, pass a layout with an earlier epoch, such as twitter. '
                   '"Backfilling from created_at" in docs/migrating.md has a recipe.';
    END IF;
    RETURN @helpers@._idgen_id_of(fields,
        (unix_ms::bigint - fields.epoch_ms) / fields.unit_ms << fields.sequence_bits | sequence,
        shard_id);
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_make(timestamptz, bigint, bigint, text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_make(
    ts timestamptz, shard_id bigint, sequence bigint) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @helpers@._idgen_make(ts, shard_id, sequence, 'idgen'::text);

CREATE OR REPLACE FUNCTION @helpers@._idgen_min(ts timestamptz, layout text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    fields record := @helpers@._idgen_fields(layout);
    elapsed_ms constant numeric := @helpers@._idgen_unix_ms(ts) - fields.epoch_ms;
BEGIN
    IF elapsed_ms < 0 THEN
        RETURN 0;
    ELSIF elapsed_ms >= ((fields.max_id >> fields.low_bits) + 1) * fields.unit_ms THEN
        RETURN fields.max_id;
    END IF;
    RETURN elapsed_ms::bigint / fields.unit_ms << fields.low_bits;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_min(timestamptz, text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_min(ts timestamptz) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @helpers@._idgen_min(ts, 'idgen'::text);

-- These overloads take a layout, and pass it through _idgen_as_meant() to refuse mistakes.
CREATE OR REPLACE FUNCTION @extschema@.shard_id_of(id bigint, layout text) RETURNS int
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @helpers@._idgen_shard_id_of(id, @helpers@._idgen_as_meant(layout));

CREATE OR REPLACE FUNCTION @extschema@.node_of(id bigint, layout text) RETURNS int
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @helpers@._idgen_node_of(id, @helpers@._idgen_as_meant(layout));

CREATE OR REPLACE FUNCTION @extschema@.sequence_of(id bigint, layout text) RETURNS int
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @helpers@._idgen_sequence_of(id, @helpers@._idgen_as_meant(layout));

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id bigint, layout text) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @helpers@._idgen_timestamp_of(id, @helpers@._idgen_as_meant(layout));

CREATE OR REPLACE FUNCTION @extschema@.snowflake_make(
    ts timestamptz, shard_id bigint, sequence bigint, layout text) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @helpers@._idgen_make(ts, shard_id, sequence, @helpers@._idgen_as_meant(layout));

CREATE OR REPLACE FUNCTION @extschema@.snowflake_min(ts timestamptz, layout text) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @helpers@._idgen_min(ts, @helpers@._idgen_as_meant(layout));
