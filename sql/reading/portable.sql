-- The portable edition's functions that read a snowflake's fields, and build one from its fields.
-- The decoders are not STRICT, since the planner would not inline such a function that has a CASE.
-- Those in PL/pgSQL that have no SET search_path, for speed, name no operator and qualify each
-- name. A parameter `layout` that is an array is a result of _idgen_numbers().

CREATE OR REPLACE FUNCTION @helpers@._idgen_check_id(id bigint, max_id bigint) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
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

-- Returns the field of an ID whose offset is at `place` in the layout's numbers.
CREATE OR REPLACE FUNCTION @helpers@._idgen_field_of(id bigint, layout bigint[], place int)
    RETURNS int
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN id BETWEEN 0 AND layout[4] THEN id >> layout[place]::int & layout[place + 1]
            ELSE @helpers@._idgen_check_id(id, layout[4]) END::int;

CREATE OR REPLACE FUNCTION @helpers@._idgen_exact_time_of(id bigint, layout bigint[])
    RETURNS timestamptz
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN @helpers@._idgen_time_at(1000 * (
        layout[1] + (@helpers@._idgen_check_id(id, layout[4]) >> layout[3]::int) * layout[2]));
END
$$;

CREATE OR REPLACE FUNCTION @helpers@._idgen_time_of(id bigint, layout bigint[]) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN id BETWEEN 0 AND layout[11]
            THEN @helpers@._idgen_time_near(layout[1] + (id >> layout[3]::int) * layout[2])
            ELSE @helpers@._idgen_exact_time_of(id, layout) END;

CREATE OR REPLACE FUNCTION @extschema@.shard_id_of(id bigint, layout text) RETURNS int
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN @helpers@._idgen_field_of(id, @helpers@._idgen_numbers(layout), 5);

CREATE OR REPLACE FUNCTION @extschema@.node_of(id bigint, layout text) RETURNS int
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN @helpers@._idgen_field_of(id, @helpers@._idgen_node_numbers(layout), 7);

CREATE OR REPLACE FUNCTION @extschema@.sequence_of(id bigint, layout text) RETURNS int
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN @helpers@._idgen_field_of(id, @helpers@._idgen_numbers(layout), 9);

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id bigint, layout text) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN @helpers@._idgen_time_of(id, @helpers@._idgen_numbers(layout));

-- The next four functions have their default layout's numbers, to avoid looking it up.
CREATE OR REPLACE FUNCTION @extschema@.shard_id_of(id bigint) RETURNS int
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN id < 0 THEN @helpers@._idgen_check_id(id, id) ELSE id >> 10 & 8191 END::int;

CREATE OR REPLACE FUNCTION @extschema@.node_of(id bigint) RETURNS int
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN id < 0 THEN @helpers@._idgen_check_id(id, id) ELSE id >> 5 & 31 END::int;

CREATE OR REPLACE FUNCTION @extschema@.sequence_of(id bigint) RETURNS int
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN id < 0 THEN @helpers@._idgen_check_id(id, id) ELSE id & 1023 END::int;

-- It is NULL for a value under 2^53. Every serial value and every js53 ID is, and holds no time of
-- the default layout.
CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id bigint) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN to_timestamp(CASE WHEN id >= 9007199254740992 THEN (id >> 23) + 1735689600000
                         WHEN id < 0 THEN @helpers@._idgen_check_id(id, id) END / 1000::float8);

CREATE OR REPLACE FUNCTION @helpers@._idgen_make_in(
    ts timestamptz, shard_id bigint, sequence bigint, layout bigint[]) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    epoch_ms constant bigint := layout[1];
    unix_ms constant bigint := @helpers@._idgen_whole_ms(ts);
    ends_ms constant bigint := epoch_ms + ((layout[4] >> layout[3]::int) + 1) * layout[2];
    problem text;
BEGIN
    shard_id := @helpers@._idgen_within('shard_id'::text, shard_id, 0::bigint, layout[6]);
    sequence := @helpers@._idgen_within('sequence'::text, sequence, 0::bigint, layout[10]);
    IF unix_ms < epoch_ms OR unix_ms >= ends_ms THEN
        problem := format(
            'time %s is outside the layout, which runs from %s until %s',
            @helpers@._idgen_iso(@helpers@._idgen_unix_ms(ts)),
            @helpers@._idgen_iso(epoch_ms::numeric), @helpers@._idgen_iso(ends_ms::numeric));
        IF unix_ms >= ends_ms THEN
            RAISE datetime_field_overflow USING MESSAGE = problem;
        END IF;
        RAISE datetime_field_overflow USING MESSAGE = problem,
            HINT = 'For older times, pass a layout with an earlier epoch, such as twitter. '
                   '"Backfilling from created_at" in docs/migrating.md has a recipe.';
    END IF;
    RETURN (unix_ms - epoch_ms) / layout[2] << layout[3]::int
         | (shard_id << layout[5]::int) | (sequence << layout[9]::int);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_make(
    ts timestamptz, shard_id bigint, sequence bigint, layout text) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @helpers@._idgen_make_in(ts, shard_id, sequence, @helpers@._idgen_numbers(layout));

CREATE OR REPLACE FUNCTION @extschema@.snowflake_make(
    ts timestamptz, shard_id bigint, sequence bigint) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN @extschema@.snowflake_make(ts, shard_id, sequence, 'idgen'::text);
END
$$;

-- Returns the lowest ID at some milliseconds after a layout's epoch, or the nearest that it has.
CREATE OR REPLACE FUNCTION @helpers@._idgen_lowest_id(elapsed_ms bigint, layout bigint[])
    RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN elapsed_ms < 0 THEN 0
            WHEN elapsed_ms / layout[2] > layout[4] >> layout[3]::int THEN layout[4]
            ELSE elapsed_ms / layout[2] << layout[3]::int END;

CREATE OR REPLACE FUNCTION @helpers@._idgen_min_in(ts timestamptz, layout bigint[]) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    elapsed_ms constant bigint := pg_catalog.int8mi(@helpers@._idgen_whole_ms(ts), layout[1]);
BEGIN
    RETURN @helpers@._idgen_lowest_id(elapsed_ms, layout);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_min(ts timestamptz, layout text) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @helpers@._idgen_min_in(ts, @helpers@._idgen_numbers(layout));

CREATE OR REPLACE FUNCTION @extschema@.snowflake_min(ts timestamptz) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    RETURN @extschema@.snowflake_min(ts, 'idgen'::pg_catalog.text);
END
$$;
