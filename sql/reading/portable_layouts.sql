-- Parses and describes layouts. A layout is written as a preset, a list of fields, or a preset and
-- the fields to change.

-- Returns the presets. Each array has the epoch and the unit in milliseconds; the widths in bits of
-- the time, shard, sequence and node; and the bit offsets of the shard, sequence and node.
CREATE OR REPLACE FUNCTION @helpers@._idgen_presets() RETURNS jsonb
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN '{"idgen":        [1735689600000,  1, 41, 13, 10, 0, 10,  0, 0],
         "routed":       [1735689600000,  1, 41, 13,  5, 5, 10,  0, 5],
         "instagram":    [1314220021721,  1, 41, 13, 10, 0, 10,  0, 0],
         "twitter":      [1288834974657,  1, 41, 10, 12, 0, 12,  0, 0],
         "discord":      [1420070400000,  1, 42, 10, 12, 0, 12,  0, 0],
         "pgedge":       [1672531200000,  1, 41, 10, 12, 0, 12,  0, 0],
         "sonyflake":    [1735689600000, 10, 39, 16,  8, 0,  0, 16, 0],
         "sonyflake_v1": [1409529600000, 10, 39, 16,  8, 0,  0, 16, 0],
         "sonyflake_v2": [1735689600000, 10, 39, 16,  8, 0,  0, 16, 0],
         "mastodon":     [            0,  1, 48,  0, 16, 0,  0,  0, 0],
         "js53":         [1735689600000,  1, 40,  5,  8, 0,  8,  0, 0]}'::jsonb;

-- Returns true if a preset has this epoch. Most other layouts have none, and so skip a query.
CREATE OR REPLACE FUNCTION @helpers@._idgen_is_preset_epoch(epoch_ms jsonb) RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN jsonb_path_query_array(@helpers@._idgen_presets(), '$.*[0]') @> epoch_ms;

-- Parses an epoch in ISO 8601 or Unix milliseconds. Returns NULL unless it is a whole millisecond
-- in the years 1 to 9998.
CREATE OR REPLACE FUNCTION @helpers@._idgen_epoch_ms(value text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- The caller has removed all white space, including that between a date and its time.
    parts constant text[] := coalesce(
        CASE WHEN value ~ '^[0-9]{4}-[0-9]{2}-[0-9]{2}$' THEN string_to_array(value, '-') END,
        regexp_match(regexp_replace(value, '(utc|gmt)$', ''),
                     '^([0-9]{4})-([0-9]{2})-([0-9]{2})(?:t?([0-9].*))?$'),
        regexp_match(value, '^([0-9]{4})([0-9]{2})([0-9]{2})t([0-9].*)$'));
    clock text[] := '{0}';
    zone text[];
    unix_ms numeric;
BEGIN
    IF value ~ '^[+-]?[0-9]{1,40}$' THEN
        unix_ms := value::numeric;
    ELSE
        IF parts[4] IS NOT NULL THEN
            zone := regexp_match(parts[4], '^([0-9:.]+)'
                '(?:z|([+-])([01][0-9]|2[0-5])(?::?([0-5][0-9])(?::?([0-5][0-9]))?)?)?$');
            clock := coalesce(regexp_match(
                zone[1], '^([0-9]{2})(?::([0-9]{2})(?::([0-9]{2})([.][0-9]{1,9})?)?)?$'),
                regexp_match(zone[1], '^([0-9]{2})([0-9]{2})(?:([0-9]{2})([.][0-9]{1,9})?)?$'));
        END IF;
        -- Validate first: make_date() would raise an error, and catching it takes a subtransaction.
        IF parts IS NULL OR clock IS NULL OR parts[1] = '0000' OR parts[2]::int NOT BETWEEN 1 AND 12
        THEN
            RETURN NULL;
        ELSIF date_part('month', make_date(parts[1]::int, parts[2]::int, 1) + (parts[3]::int - 1))
              <> parts[2]::int
           OR clock[1]::int > 23 OR clock[2]::int > 59 OR clock[3]::int > 60 THEN
            RETURN NULL;
        END IF;
        unix_ms := 1000 * (
            (make_date(parts[1]::int, parts[2]::int, parts[3]::int) - date '1970-01-01') * 86400.0
            + clock[1]::int * 3600 + coalesce(clock[2]::int, 0) * 60
            + least(coalesce(clock[3]::int, 0), 59) + coalesce(clock[4]::numeric, 0)
            - coalesce((zone[2] || '1')::int * (
                zone[3]::int * 3600 + coalesce(zone[4]::int, 0) * 60 + coalesce(zone[5]::int, 0)
              ), 0));
    END IF;
    IF unix_ms = trunc(unix_ms) AND unix_ms >= -62135596800000 AND unix_ms < 253370764800000 THEN
        RETURN unix_ms;
    END IF;
    RETURN NULL;
END
$$;

-- Parses a layout into an array like those of _idgen_presets(), or sets `problem` if it is invalid.
CREATE OR REPLACE FUNCTION @helpers@._idgen_parse_layout(
    layout text, OUT fields jsonb, OUT problem text)
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    names constant text[] := '{epoch,unit,time,shard,sequence,node}';
    rules constant text[] := ARRAY[
        'an ISO 8601 time or Unix time, in whole milliseconds, in the years 1 to 9998',
        '1ms to 1s', '1 to 63 bits', '0 to 31 bits', '0 to 31 bits', '0 to 31 bits'];
    -- Match Unicode's white space in a UTF8 database, and ASCII's in others, which lack most of it.
    spaces constant text := CASE WHEN getdatabaseencoding() = 'UTF8'
        THEN E'[ \\t-\\r\\u0085\\u00a0\\u1680\\u2000-\\u200a\\u2028\\u2029\\u202f\\u205f\\u3000]'
        ELSE E'[ \\t-\\r]' END;
    parts text[] :=
        regexp_split_to_array(lower(regexp_replace(layout COLLATE "C", spaces, '', 'g')), ',');
    -- The parts as the user typed them, for error messages to quote.
    typed_parts constant text[] := regexp_split_to_array(layout COLLATE "C", ',');
    has_preset constant boolean := strpos(parts[1], '=') = 0;
    seen text[] := '{}';
    part text;
    typed text COLLATE "C";
    name text;
    value text;
    number numeric;
    low_fields text[];
    written text[];
    shift int := 0;
BEGIN
    fields := @helpers@._idgen_presets() -> CASE WHEN has_preset THEN parts[1] ELSE 'idgen' END;
    IF fields IS NULL THEN
        problem := 'unknown preset ' || @helpers@._idgen_quoted(btrim(typed_parts[1]));
        RETURN;
    END IF;
    low_fields := CASE WHEN (fields -> 7)::int > 0 THEN '{sequence,node,shard}'
                       ELSE '{shard,node,sequence}' END;
    FOR place IN 1 + has_preset::int .. cardinality(parts) LOOP
        part := parts[place];
        typed := typed_parts[place];
        name := split_part(part, '=', 1);
        value := substr(part, length(name) + 2);
        number := CASE
            WHEN name = 'epoch' THEN @helpers@._idgen_epoch_ms(value)
            WHEN name <> 'unit' THEN substring(value, '^[+]?0*([0-9]{1,2})$')::int
            WHEN value ~ 'ms$' THEN substring(value, '^[+]?0*([0-9]{1,4})ms$')::int
            ELSE substring(value, '^[+]?0*([0-9])s$')::int * 1000 END;
        problem := CASE
            WHEN strpos(part, '=') = 0
            THEN @helpers@._idgen_quoted(btrim(typed)) || ' is not name=value'
            WHEN name = ANY (seen) THEN format('field "%s" is given twice', name)
            WHEN name <> ALL (names)
            THEN 'unknown field ' || @helpers@._idgen_quoted(btrim(split_part(typed, '=', 1)))
            WHEN number IS NULL OR name = 'unit' AND number NOT BETWEEN 1 AND 1000
                                OR name = 'time' AND number NOT BETWEEN 1 AND 63
                                OR name IN ('shard', 'sequence', 'node') AND number > 31
            THEN format('field "%s" must be %s, not %s', name, rules[array_position(names, name)],
                        @helpers@._idgen_quoted(btrim(substring(typed, '=(.*)'))))
        END;
        IF problem IS NOT NULL THEN
            RETURN;
        END IF;
        fields := jsonb_set(fields, ARRAY[(array_position(names, name) - 1)::text],
                            to_jsonb(number));
        seen := seen || name;
    END LOOP;

    IF NOT has_preset THEN
        problem := (SELECT format('field "%s" is missing', wanted) FROM unnest(names) AS wanted
                    WHERE wanted <> ALL (seen || '{unit,node}'::text[]) LIMIT 1);
    END IF;
    -- Compute the offsets of the shard, node and sequence. Those that the user wrote are rearranged
    -- among their positions into the order written, and the others stay where they are. A field
    -- with no bits gets offset 0, so that orders that give the same IDs give the same layout.
    written := array_remove(array_remove(array_remove(seen, 'epoch'), 'unit'), 'time');
    FOR place IN REVERSE 3 .. 1 LOOP
        name := low_fields[place];
        IF name = ANY (seen) THEN
            name := written[cardinality(written)];
            written := trim_array(written, 1);
        END IF;
        number := fields -> (array_position(names, name) - 1);
        fields := jsonb_set(fields, ARRAY[(array_position(names, name) + 2)::text],
                            to_jsonb(CASE number WHEN 0 THEN 0 ELSE shift END));
        shift := shift + number;
    END LOOP;
END
$$;

-- Returns a layout's fields, or fails if it is invalid.
CREATE OR REPLACE FUNCTION @helpers@._idgen_fields(layout text,
    OUT epoch_ms bigint, OUT unit_ms int, OUT time_bits int, OUT shard_bits int,
    OUT sequence_bits int, OUT node_bits int, OUT shard_shift int, OUT sequence_shift int,
    OUT node_shift int, OUT low_bits int, OUT max_id bigint, OUT preset text)
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    fields jsonb := @helpers@._idgen_presets() -> layout;
    parsed record;
    problem text;
BEGIN
    IF fields IS NOT NULL THEN
        preset := replace(layout COLLATE "C", '_v2', '');
    ELSIF octet_length(layout) > 131072 THEN
        problem := 'it is too long';
    ELSE
        parsed := @helpers@._idgen_parse_layout(layout);
        fields := parsed.fields;
        problem := parsed.problem;
        IF @helpers@._idgen_is_preset_epoch(fields -> 0) THEN
            preset := (SELECT min(key) FROM jsonb_each(@helpers@._idgen_presets())
                       WHERE value = fields);
        END IF;
    END IF;
    epoch_ms := (fields -> 0)::bigint;
    unit_ms := (fields -> 1)::int;
    time_bits := (fields -> 2)::int;
    shard_bits := (fields -> 3)::int;
    sequence_bits := (fields -> 4)::int;
    node_bits := (fields -> 5)::int;
    shard_shift := (fields -> 6)::int;
    sequence_shift := (fields -> 7)::int;
    node_shift := (fields -> 8)::int;
    low_bits := shard_bits + sequence_bits + node_bits;
    -- No ID is negative, so a 64-bit layout ends where the sign bit would be set.
    max_id := 9223372036854775807 >> greatest(63 - time_bits - low_bits, 0);
    IF preset IS NOT NULL AND problem IS NULL THEN
        RETURN;
    END IF;
    problem := coalesce(problem, CASE
        WHEN time_bits + low_bits > 64 THEN format(
            'fields "time", "shard"%s and "sequence" add up to %s bits, and 64 is the most',
            CASE WHEN node_bits > 0 THEN ', "node"' END, time_bits + low_bits)
        WHEN epoch_ms + ((max_id >> low_bits) + 1.0) * unit_ms > 9.2e15 THEN format(
            'field "time" of %s bits reaches past the end of timestamptz', time_bits) END);
    IF problem IS NOT NULL THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid layout %s: %s', @helpers@._idgen_quoted(layout), problem),
            HINT = 'Write a preset (idgen, routed, instagram, twitter, discord, pgedge, sonyflake, '
                   'sonyflake_v1, sonyflake_v2, mastodon, js53), the fields epoch, unit, time, '
                   'shard, node and sequence as name=value, or a preset and the fields to change.';
    END IF;
END
$$;

-- Returns a message and a cure if a layout's epoch looks like a year, a date or a count of seconds,
-- or if its shard width looks like a shard number. Otherwise returns NULL.
CREATE OR REPLACE FUNCTION @helpers@._idgen_likely_mistake(layout text) RETURNS text[]
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    plain constant text COLLATE "C" :=
        lower(regexp_replace(left(layout, 1000) COLLATE "C", '[[:space:]]', '', 'g'));
    epoch_ms constant numeric := substring(plain, '(?:^|,)epoch=[+]?0*([1-9][0-9]{0,10})(?:,|$)');
    shard_bits constant int := substring(plain, ',shard=[+]?0*([0-9]{1,2})(?:,|$)');
BEGIN
    IF epoch_ms IS NOT NULL THEN
        RETURN ARRAY[
            format('epoch=%s is read as Unix milliseconds, which is %s',
                   epoch_ms, @helpers@._idgen_iso(epoch_ms)),
            format('Write epoch=%s.', CASE
                WHEN epoch_ms <= 9999 THEN to_char(epoch_ms, 'FM0000') || '-01-01'
                WHEN epoch_ms BETWEEN 10000101 AND 99991231 THEN to_char(epoch_ms, 'FM0000-00-00')
                ELSE epoch_ms::text || '000' END)];
    ELSIF shard_bits IS NOT NULL AND plain !~ '(^|,)(time|node|sequence)=' THEN
        RETURN ARRAY[
            format('shard=%s in a layout is a width in bits, and not a shard''s number',
                   shard_bits),
            format('Leave it out, and call idgen_set_shard(%s).', shard_bits)];
    END IF;
    RETURN NULL;
END
$$;

-- Returns `layout` unchanged. Fails if it is a likely mistake, unless this database stored it
-- before that was refused. The planner evaluates this only once if the layout is a constant.
CREATE OR REPLACE FUNCTION @helpers@._idgen_as_meant(layout text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    mistake constant text[] := CASE WHEN strpos(layout COLLATE "C", '=') > 0
                                    THEN @helpers@._idgen_likely_mistake(layout) END;
BEGIN
    IF mistake IS NULL THEN
        RETURN layout;
    ELSIF layout COLLATE "C" <> ALL (@helpers@._idgen_accepted_layouts()) THEN
        RAISE invalid_parameter_value USING MESSAGE = mistake[1],
            HINT = format('%s If your IDs do have this layout, write it as %L.',
                          mistake[2], @helpers@._idgen_spec_of(@helpers@._idgen_fields(layout)));
    END IF;
    RETURN layout;
END
$$;

-- Writes a row of _idgen_fields() as a list of all its fields.
CREATE OR REPLACE FUNCTION @helpers@._idgen_spec_of(fields record) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    node constant text := 'node=' || fields.node_bits;
    low_fields text[];
    lowest_bits int;
BEGIN
    -- List the shard and the sequence from high bits to low, and then insert the node in its place.
    low_fields := ARRAY['shard=' || fields.shard_bits, 'sequence=' || fields.sequence_bits];
    lowest_bits := fields.sequence_bits;
    IF fields.shard_bits > 0 AND fields.sequence_shift > fields.shard_shift THEN
        low_fields := ARRAY[low_fields[2], low_fields[1]];
        lowest_bits := fields.shard_bits;
    END IF;
    low_fields := CASE
        WHEN fields.node_bits = 0 THEN low_fields
        WHEN fields.node_shift = lowest_bits THEN ARRAY[low_fields[1], node, low_fields[2]]
        WHEN fields.node_shift = 0 THEN low_fields || node
        ELSE node || low_fields END;
    RETURN format('epoch=%s, unit=%sms, time=%s, %s',
                  @helpers@._idgen_iso(fields.epoch_ms::numeric),
                  fields.unit_ms, fields.time_bits, array_to_string(low_fields, ', '));
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_layout(layout text DEFAULT 'idgen',
    OUT spec text, OUT epoch timestamptz, OUT unit interval, OUT time_bits int, OUT shard_bits int,
    OUT sequence_bits int, OUT ids_per_second bigint, OUT ends_at timestamptz,
    OUT javascript_safe boolean)
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    fields record := @helpers@._idgen_fields(@helpers@._idgen_as_meant(layout));
BEGIN
    spec := @helpers@._idgen_spec_of(fields);
    epoch := @helpers@._idgen_time_at(fields.epoch_ms * 1000);
    unit := fields.unit_ms * interval '1 ms';
    time_bits := fields.time_bits;
    shard_bits := fields.shard_bits;
    sequence_bits := fields.sequence_bits;
    ids_per_second := (1000::bigint << fields.sequence_bits) / fields.unit_ms;
    ends_at := @helpers@._idgen_time_at(
        (fields.epoch_ms + ((fields.max_id >> fields.low_bits) + 1) * fields.unit_ms) * 1000);
    javascript_safe := fields.max_id < 1::bigint << 53;
END
$$;
