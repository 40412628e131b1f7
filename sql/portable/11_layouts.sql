-- Layouts as text: a preset, a list of fields, or a preset and the fields to change.

-- The epoch and the unit in milliseconds; the bits of the time, the shard and the counter; and 1 if
-- the shard is the lowest field.
CREATE OR REPLACE FUNCTION @extschema@._idgen_presets() RETURNS jsonb
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN '{"idgen":        [1735689600000,  1, 41, 13, 10, 0],
         "instagram":    [1314220021721,  1, 41, 13, 10, 0],
         "twitter":      [1288834974657,  1, 41, 10, 12, 0],
         "discord":      [1420070400000,  1, 42, 10, 12, 0],
         "pgedge":       [1672531200000,  1, 41, 10, 12, 0],
         "sonyflake":    [1735689600000, 10, 39, 16,  8, 1],
         "sonyflake_v1": [1409529600000, 10, 39, 16,  8, 1],
         "sonyflake_v2": [1735689600000, 10, 39, 16,  8, 1],
         "mastodon":     [            0,  1, 48,  0, 16, 0],
         "js53":         [1735689600000,  1, 40,  5,  8, 0]}'::jsonb;

-- From ISO 8601 or Unix milliseconds; NULL unless it is a whole one in the years 1 to 9998.
CREATE OR REPLACE FUNCTION @extschema@._idgen_epoch_ms(value text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- The space between a date and its time has gone with all the others.
    parts constant text[] := coalesce(
        regexp_match(value, '^([0-9]{4})-([0-9]{2})-([0-9]{2})(?:t?([0-9].*))?$'),
        regexp_match(value, '^([0-9]{4})([0-9]{2})([0-9]{2})t([0-9].*)$'));
    clock text[];
    zone text[];
    unix_ms numeric;
BEGIN
    IF value ~ '^[+-]?[0-9]{1,40}$' THEN
        unix_ms := value::numeric;
    ELSE
        zone := regexp_match(coalesce(parts[4], '00'),
            '^([0-9:.]+)(?:z|([+-])([01][0-9]|2[0-5])(?::?([0-5][0-9])(?::?([0-5][0-9]))?)?)?$');
        clock := coalesce(
            regexp_match(zone[1], '^([0-9]{2})(?::([0-9]{2})(?::([0-9]{2})([.][0-9]{1,9})?)?)?$'),
            regexp_match(zone[1], '^([0-9]{2})([0-9]{2})(?:([0-9]{2})([.][0-9]{1,9})?)?$'));
        -- make_date() would raise an error, which only a subtransaction could catch.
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

-- The fields as _idgen_presets() has them, or else what is wrong with the text.
CREATE OR REPLACE FUNCTION @extschema@._idgen_parse_layout(
    layout text, OUT fields jsonb, OUT problem text)
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    names constant text[] := '{epoch,unit,time,shard,sequence}';
    rules constant text[] := ARRAY[
        'an ISO 8601 time or Unix time, in whole milliseconds, in the years 1 to 9998',
        '1ms to 1s', '1 to 63 bits', '0 to 31 bits', '0 to 31 bits'];
    -- Unicode's white space, which a database in another encoding has little of.
    spaces constant text := CASE WHEN getdatabaseencoding() = 'UTF8'
        THEN E'[ \\t-\\r\\u0085\\u00a0\\u1680\\u2000-\\u200a\\u2028\\u2029\\u202f\\u205f\\u3000]'
        ELSE E'[ \\t-\\r]' END;
    parts text[] :=
        regexp_split_to_array(lower(regexp_replace(layout COLLATE "C", spaces, '', 'g')), ',');
    has_preset constant boolean := strpos(parts[1], '=') = 0;
    seen text[] := '{}';
    part text;
    name text;
    value text;
    number numeric;
BEGIN
    fields := @extschema@._idgen_presets() -> CASE WHEN has_preset THEN parts[1] ELSE 'idgen' END;
    IF fields IS NULL THEN
        problem := 'unknown preset ' || @extschema@._idgen_quoted(parts[1]);
        RETURN;
    END IF;
    FOREACH part IN ARRAY parts[1 + has_preset::int:] LOOP
        name := split_part(part, '=', 1);
        value := substr(part, length(name) + 2);
        number := CASE
            WHEN name = 'epoch' THEN @extschema@._idgen_epoch_ms(value)
            WHEN name <> 'unit' THEN substring(value, '^[+]?0*([0-9]{1,2})$')::int
            WHEN value ~ 'ms$' THEN substring(value, '^[+]?0*([0-9]{1,4})ms$')::int
            ELSE substring(value, '^[+]?0*([0-9])s$')::int * 1000 END;
        problem := CASE
            WHEN strpos(part, '=') = 0 THEN @extschema@._idgen_quoted(part) || ' is not name=value'
            WHEN name = ANY (seen) THEN format('field "%s" is given twice', name)
            WHEN name <> ALL (names) THEN 'unknown field ' || @extschema@._idgen_quoted(name)
            WHEN number IS NULL OR name = 'unit' AND number NOT BETWEEN 1 AND 1000
                                OR name = 'time' AND number NOT BETWEEN 1 AND 63
                                OR name IN ('shard', 'sequence') AND number > 31
            THEN format('field "%s" must be %s, not %s',
                        name, rules[array_position(names, name)], @extschema@._idgen_quoted(value))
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
                    WHERE wanted <> 'unit' AND wanted <> ALL (seen) LIMIT 1);
    END IF;
    IF seen @> '{shard,sequence}' THEN
        fields := jsonb_set(fields, '{5}',
            to_jsonb((array_position(seen, 'sequence') < array_position(seen, 'shard'))::int));
    END IF;
    -- With one of the two empty, their order changes no ID, and so must not make another layout.
    IF (fields -> 3)::int = 0 OR (fields -> 4)::int = 0 THEN
        fields := jsonb_set(fields, '{5}', '0');
    END IF;
END
$$;

-- A layout's fields. The other functions take this row as `l`.
CREATE OR REPLACE FUNCTION @extschema@._idgen_layout(layout text,
    OUT epoch_ms bigint, OUT unit_ms int, OUT time_bits int, OUT shard_bits int,
    OUT sequence_bits int, OUT shard_is_lowest boolean, OUT low_bits int, OUT max_id bigint,
    OUT preset text)
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    fields jsonb := @extschema@._idgen_presets() -> layout;
    problem text;
BEGIN
    IF fields IS NOT NULL THEN
        preset := replace(layout, '_v2', '');
    ELSIF octet_length(layout) > 131072 THEN
        problem := 'it is too long';
    ELSE
        SELECT * INTO fields, problem FROM @extschema@._idgen_parse_layout(layout);
        preset := (SELECT min(key) FROM jsonb_each(@extschema@._idgen_presets())
                   WHERE value = fields);
    END IF;
    epoch_ms := (fields -> 0)::bigint;
    unit_ms := (fields -> 1)::int;
    time_bits := (fields -> 2)::int;
    shard_bits := (fields -> 3)::int;
    sequence_bits := (fields -> 4)::int;
    shard_is_lowest := (fields -> 5)::int = 1;
    low_bits := shard_bits + sequence_bits;
    -- No ID is negative, so a 64-bit layout ends where the sign bit would be set.
    max_id := 9223372036854775807 >> greatest(63 - time_bits - low_bits, 0);
    IF preset IS NOT NULL AND problem IS NULL THEN
        RETURN;
    END IF;
    problem := coalesce(problem, CASE
        WHEN time_bits + low_bits > 64 THEN format(
            'fields "time", "shard" and "sequence" add up to %s bits, and 64 is the most',
            time_bits + low_bits)
        WHEN epoch_ms + ((max_id >> low_bits) + 1.0) * unit_ms > 9.2e15 THEN format(
            'field "time" of %s bits reaches past the end of timestamptz', time_bits) END);
    IF problem IS NOT NULL THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid layout %s: %s', @extschema@._idgen_quoted(layout), problem),
            HINT = 'Write a preset, the fields epoch, unit, time, shard and sequence as '
                   'name=value, or a preset and the fields to change.';
    END IF;
END
$$;

-- The same text, after a warning if its epoch is probably a year, a date or a count of seconds.
-- Plain SQL has no memory that a parallel query may use. But the planner puts the bodies of the
-- functions that call this in place of their calls, and then calls it once for a constant layout.
CREATE OR REPLACE FUNCTION @extschema@._idgen_with_warning(layout text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    epoch_ms constant numeric := substring(
        lower(regexp_replace(left(layout, 1000) COLLATE "C", '[[:space:]]', '', 'g')),
        '(?:^|,)epoch=[+]?0*([1-9][0-9]{0,10})(?:,|$)');
BEGIN
    IF epoch_ms IS NOT NULL THEN
        RAISE WARNING 'epoch=% is read as Unix milliseconds, which is %',
            epoch_ms, @extschema@._idgen_iso(epoch_ms) USING
            HINT = 'If it is in seconds, add three zeros. Write a year or a date as 2020-01-01.';
    END IF;
    RETURN layout;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_describe_layout(layout text,
    OUT spec text, OUT epoch timestamptz, OUT unit interval, OUT time_bits int, OUT shard_bits int,
    OUT sequence_bits int, OUT ids_per_second bigint, OUT ends_at timestamptz,
    OUT javascript_safe boolean)
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l record := @extschema@._idgen_layout(layout);
BEGIN
    spec := format(
        CASE WHEN l.shard_is_lowest THEN 'epoch=%s, unit=%sms, time=%s, sequence=%5$s, shard=%4$s'
             ELSE 'epoch=%s, unit=%sms, time=%s, shard=%s, sequence=%s' END,
        @extschema@._idgen_iso(l.epoch_ms::numeric),
        l.unit_ms, l.time_bits, l.shard_bits, l.sequence_bits);
    epoch := @extschema@._idgen_time_at(l.epoch_ms * 1000);
    unit := l.unit_ms * interval '1 ms';
    time_bits := l.time_bits;
    shard_bits := l.shard_bits;
    sequence_bits := l.sequence_bits;
    ids_per_second := (1000::bigint << l.sequence_bits) / l.unit_ms;
    ends_at := @extschema@._idgen_time_at(
        (l.epoch_ms + ((l.max_id >> l.low_bits) + 1) * l.unit_ms) * 1000);
    javascript_safe := l.max_id < 1::bigint << 53;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_layout(layout text DEFAULT 'idgen',
    OUT spec text, OUT epoch timestamptz, OUT unit interval, OUT time_bits int, OUT shard_bits int,
    OUT sequence_bits int, OUT ids_per_second bigint, OUT ends_at timestamptz,
    OUT javascript_safe boolean)
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_describe_layout(@extschema@._idgen_with_warning(layout));
