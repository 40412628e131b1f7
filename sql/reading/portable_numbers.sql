-- Turns a layout into an array of numbers, which unlike a row can be a constant in a plan:
--
--   1      the epoch in Unix milliseconds           11  the highest ID that is quick to date
--   2      the milliseconds in a time unit          12  the number of its generator
--   3      the offset of the time, in bits          13  the layout's first tick of that generator
--   4      the highest ID                           14  its last tick
--   5, 6   the shard's offset, and highest value    15  the ticks in a time unit
--   7, 8   the same for the node                    16  the ticks from one count to the next
--   9, 10  the same for the count
--
-- snowflakes/portable_generators.sql explains generators, classes and ticks.

-- Returns the generators' names. A generator's number is its place in this array. If a layout that
-- is in use became a preset, it would start on new sequences, and lose its last tick.
CREATE OR REPLACE FUNCTION @helpers@._idgen_generator_names() RETURNS text[]
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN '{idgen, routed, instagram, twitter, discord, pgedge, sonyflake, sonyflake_v1, mastodon,
         js53, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20}'::text[];

-- Returns the class of a row of _idgen_fields(): the smallest with whose step a time unit has no
-- more ticks than the layout has room for.
CREATE OR REPLACE FUNCTION @helpers@._idgen_class_of(fields record) RETURNS int
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    class int := 0;
BEGIN
    WHILE 1::bigint << (class + fields.sequence_bits) < fields.unit_ms * 1024 LOOP
        class := class + 1;
    END LOOP;
    RETURN class;
END
$$;

-- Returns the number of the generator that has this name.
CREATE OR REPLACE FUNCTION @helpers@._idgen_generator_named(name text) RETURNS int
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN array_position(@helpers@._idgen_generator_names(), name COLLATE "C");

-- Returns the numbers for a row of _idgen_fields().
CREATE OR REPLACE FUNCTION @helpers@._idgen_numbers_of(f record) RETURNS bigint[]
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    last_quick_ms constant bigint := 4000000000000;  -- See _idgen_time_near().
    last_unit constant bigint := f.max_id >> f.low_bits;
    generator text := f.preset;
    first_tick bigint := 0;
    unit_ticks bigint := 1::bigint << f.sequence_bits;
    step bigint := 1;
BEGIN
    -- Look for a preset that writes the same bits. Its fields are in the order of `f`.
    IF generator IS NULL AND @helpers@._idgen_is_preset_epoch(to_jsonb(f.epoch_ms)) THEN
        SELECT min(key) INTO generator FROM jsonb_each(@helpers@._idgen_presets()) AS p (key, v)
        WHERE (v -> 0)::bigint = f.epoch_ms AND (v -> 1)::int = f.unit_ms
          AND (v -> 4)::int = f.sequence_bits AND (v -> 7)::int = f.sequence_shift
          AND (v -> 3)::int + (v -> 5)::int = f.shard_bits + f.node_bits;
    END IF;
    IF generator IS NULL THEN
        generator := @helpers@._idgen_class_of(f);
        first_tick := f.epoch_ms * 1024;
        unit_ticks := f.unit_ms * 1024;
        step := 1 << generator::int;
    END IF;
    RETURN ARRAY[f.epoch_ms, f.unit_ms, f.low_bits, f.max_id,
        f.shard_shift, (1::bigint << f.shard_bits) - 1,
        f.node_shift, (1::bigint << f.node_bits) - 1,
        f.sequence_shift, (1::bigint << f.sequence_bits) - 1,
        CASE WHEN f.epoch_ms NOT BETWEEN 0 AND last_quick_ms THEN -1
             ELSE least((last_quick_ms - f.epoch_ms) / f.unit_ms, last_unit) << f.low_bits END,
        @helpers@._idgen_generator_named(generator), first_tick,
        least(first_tick + (last_unit + 1.0) * unit_ticks - 1, 9223372036854775807)::bigint,
        unit_ticks, step];
END
$$;

-- Returns the numbers of the ten presets that have a generator, one after the other.
CREATE OR REPLACE FUNCTION @helpers@._idgen_preset_numbers() RETURNS bigint[]
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name text;
    numbers bigint[] := '{}';
BEGIN
    FOREACH name IN ARRAY (@helpers@._idgen_generator_names())[:10] LOOP
        numbers := numbers || @helpers@._idgen_numbers_of(@helpers@._idgen_fields(name));
    END LOOP;
    RETURN numbers;
END
$$;

-- Returns the numbers of a layout that a user has passed. A public function mentions this once, in
-- a body that the planner inlines, so that a constant layout is parsed once for each plan. It is
-- SECURITY DEFINER so that its callers need no grant on the parser.
CREATE OR REPLACE FUNCTION @helpers@._idgen_numbers(layout text) RETURNS bigint[]
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    place constant int := @helpers@._idgen_generator_named(layout);
BEGIN
    IF place <= 10 THEN
        RETURN (@helpers@._idgen_preset_numbers())[16 * place - 15 : 16 * place];
    END IF;
    RETURN @helpers@._idgen_numbers_of(@helpers@._idgen_fields(@helpers@._idgen_as_meant(layout)));
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_numbers(text) TO PUBLIC;

-- The same, but fails if the layout has no node bits.
CREATE OR REPLACE FUNCTION @helpers@._idgen_node_numbers(layout text) RETURNS bigint[]
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    numbers constant bigint[] := @helpers@._idgen_numbers(layout);
    fields record;
BEGIN
    IF numbers[8] = 0 THEN
        fields := @helpers@._idgen_fields(layout);
        RAISE invalid_parameter_value USING
            MESSAGE = format('layout "%s" has no node bits',
                             coalesce(fields.preset, @helpers@._idgen_spec_of(fields))),
            HINT = 'Use routed, or another layout that has the field node.';
    END IF;
    RETURN numbers;
END
$$;
