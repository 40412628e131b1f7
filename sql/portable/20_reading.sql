-- Reading snowflakes, and building them from their fields.

CREATE OR REPLACE FUNCTION @extschema@._idgen_check_id(id bigint, max_id bigint) RETURNS bigint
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

CREATE OR REPLACE FUNCTION @extschema@._idgen_shard_id_of(id bigint, layout text)
    RETURNS int
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @extschema@._idgen_layout(layout);
BEGIN
    RETURN @extschema@._idgen_check_id(id, l.max_id)
        >> CASE WHEN l.shard_is_lowest THEN 0 ELSE l.sequence_bits END
        & ((1::bigint << l.shard_bits) - 1);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_sequence_of(id bigint, layout text)
    RETURNS int
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @extschema@._idgen_layout(layout);
BEGIN
    RETURN @extschema@._idgen_check_id(id, l.max_id)
        >> CASE WHEN l.shard_is_lowest THEN l.shard_bits ELSE 0 END
        & ((1::bigint << l.sequence_bits) - 1);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_timestamp_of(id bigint, layout text)
    RETURNS timestamptz
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @extschema@._idgen_layout(layout);
BEGIN
    RETURN @extschema@._idgen_time_at(1000 * (
        l.epoch_ms + (@extschema@._idgen_check_id(id, l.max_id) >> l.low_bits) * l.unit_ms));
END
$$;

-- In the default layout, which these spare the parsing of.
CREATE OR REPLACE FUNCTION @extschema@.shard_id_of(id bigint) RETURNS int
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN (@extschema@._idgen_check_id(id, 9223372036854775807) >> 10 & 8191)::int;

CREATE OR REPLACE FUNCTION @extschema@.sequence_of(id bigint) RETURNS int
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN (@extschema@._idgen_check_id(id, 9223372036854775807) & 1023)::int;

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id bigint) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_time_at(
    (1735689600000 + (@extschema@._idgen_check_id(id, 9223372036854775807) >> 23)) * 1000);

-- Puts a shard into a tick, which is a time unit's number with the counter below it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_id_of(l record, tick bigint, shard_id bigint)
    RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    counter constant bigint := tick & ((1::bigint << l.sequence_bits) - 1);
BEGIN
    RETURN tick >> l.sequence_bits << l.low_bits | CASE
        WHEN l.shard_is_lowest THEN counter << l.shard_bits | shard_id
        ELSE shard_id << l.sequence_bits | counter END;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_make(
    ts timestamptz, shard_id bigint, sequence bigint, layout text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @extschema@._idgen_layout(layout);
    unix_ms constant numeric := @extschema@._idgen_unix_ms(ts);
    ends_ms constant bigint := l.epoch_ms + ((l.max_id >> l.low_bits) + 1) * l.unit_ms;
    complaint text;
BEGIN
    PERFORM @extschema@._idgen_within(
        'shard_id'::text, shard_id, 0::bigint, (1::bigint << l.shard_bits) - 1);
    PERFORM @extschema@._idgen_within(
        'sequence'::text, sequence, 0::bigint, (1::bigint << l.sequence_bits) - 1);
    IF unix_ms < l.epoch_ms OR unix_ms >= ends_ms THEN
        complaint := format(
            'time %s is outside the layout, which runs from %s until %s',
            @extschema@._idgen_iso(unix_ms), @extschema@._idgen_iso(l.epoch_ms::numeric),
            @extschema@._idgen_iso(ends_ms::numeric));
        IF unix_ms >= ends_ms THEN
            RAISE datetime_field_overflow USING MESSAGE = complaint;
        END IF;
        RAISE datetime_field_overflow USING MESSAGE = complaint,
            HINT = 'For older times, pass a layout with an earlier epoch, such as twitter. '
                   '"Backfilling from created_at" in docs/migrating.md has a recipe.';
    END IF;
    RETURN @extschema@._idgen_id_of(
        l, (unix_ms::bigint - l.epoch_ms) / l.unit_ms << l.sequence_bits | sequence, shard_id);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_make(
    ts timestamptz, shard_id bigint, sequence bigint) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_make(ts, shard_id, sequence, 'idgen'::text);

CREATE OR REPLACE FUNCTION @extschema@._idgen_min(ts timestamptz, layout text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @extschema@._idgen_layout(layout);
    elapsed_ms constant numeric := @extschema@._idgen_unix_ms(ts) - l.epoch_ms;
BEGIN
    IF elapsed_ms < 0 THEN
        RETURN 0;
    ELSIF elapsed_ms >= ((l.max_id >> l.low_bits) + 1) * l.unit_ms THEN
        RETURN l.max_id;
    END IF;
    RETURN elapsed_ms::bigint / l.unit_ms << l.low_bits;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_min(ts timestamptz) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_min(ts, 'idgen'::text);

-- With a layout as the user wrote it.
CREATE OR REPLACE FUNCTION @extschema@.shard_id_of(id bigint, layout text) RETURNS int
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_shard_id_of(id, @extschema@._idgen_with_warning(layout));

CREATE OR REPLACE FUNCTION @extschema@.sequence_of(id bigint, layout text) RETURNS int
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_sequence_of(id, @extschema@._idgen_with_warning(layout));

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id bigint, layout text) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_timestamp_of(id, @extschema@._idgen_with_warning(layout));

CREATE OR REPLACE FUNCTION @extschema@.snowflake_make(
    ts timestamptz, shard_id bigint, sequence bigint, layout text) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_make(ts, shard_id, sequence, @extschema@._idgen_with_warning(layout));

CREATE OR REPLACE FUNCTION @extschema@.snowflake_min(ts timestamptz, layout text) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_min(ts, @extschema@._idgen_with_warning(layout));
