-- Conversions between timestamps and Unix time, and a range check that many functions use.

-- Converts a time to Unix milliseconds, rounded down. An infinite time gives an infinite number.
CREATE OR REPLACE FUNCTION @helpers@._idgen_unix_ms(ts timestamptz) RETURNS numeric
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN floor(extract(epoch FROM ts AT TIME ZONE 'UTC') * 1000);

-- Converts Unix microseconds to a time. We add days and microseconds separately, since multiplying
-- an interval has only float8's precision.
CREATE OR REPLACE FUNCTION @helpers@._idgen_time_at(unix_us bigint) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN ('epoch'::timestamp + unix_us / 86400000000 * interval '1 day'
                           + unix_us % 86400000000 * interval '1 microsecond') AT TIME ZONE 'UTC';

-- The next two do those conversions much more quickly, and are exact from 1970 until 4e12 ms after
-- it, in 2096. Until then, a float8 holds the seconds to within a quarter of a microsecond.
CREATE OR REPLACE FUNCTION @helpers@._idgen_time_near(unix_ms bigint) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN to_timestamp(unix_ms / 1000::float8);

-- Beyond that range this is exact too, but gives an infinite time as 9.3e15 ms, which is past any.
CREATE OR REPLACE FUNCTION @helpers@._idgen_whole_ms(ts timestamptz) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN ts BETWEEN 'epoch' AND '2096-01-01 00:00+00'
            THEN (date_part('epoch', ts - 'epoch'::timestamptz) * 1000000)::bigint / 1000
            WHEN ts IS NOT NULL
            THEN greatest(least(@helpers@._idgen_unix_ms(ts), 9.3e15), -9.3e15)::bigint END;

-- Returns the current time in Unix milliseconds. We add half a microsecond, since the float8 can be
-- just under a whole millisecond, and would then be rounded down to the millisecond before.
CREATE OR REPLACE FUNCTION @helpers@._idgen_now_ms() RETURNS bigint
    LANGUAGE sql VOLATILE PARALLEL SAFE
RETURN floor(date_part('epoch', clock_timestamp()) * 1000 + 0.0005)::bigint;

-- Formats Unix milliseconds in ISO 8601, or as a number if the time is too far from 1970.
CREATE OR REPLACE FUNCTION @helpers@._idgen_iso(unix_ms numeric) RETURNS text
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF abs(unix_ms) > 253370764800000 THEN
        RETURN unix_ms || ' ms from 1970';
    END IF;
    RETURN rtrim(rtrim(to_char(@helpers@._idgen_time_at(unix_ms::bigint * 1000)
                               AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS'), '0'), '.') || 'Z';
END
$$;

-- Returns `value` unchanged. Fails if it is not between `low` and `high`.
CREATE OR REPLACE FUNCTION @helpers@._idgen_within(
    name text, value bigint, low bigint, high bigint) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF value NOT BETWEEN low AND high THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%s must be between %s and %s, not %s', name, low, high, value);
    END IF;
    RETURN value;
END
$$;
