-- The portable edition's UUIDs, ULIDs and TypeIDs. The last two are UUIDs in another text format.

-- Returns a "stamp": the current Unix time in units of 1/4,096 ms. We add 1, since the float8 can
-- be just under a whole millisecond.
CREATE OR REPLACE FUNCTION @helpers@._idgen_now_stamp() RETURNS bigint
    LANGUAGE sql VOLATILE PARALLEL SAFE
RETURN (date_part('epoch', clock_timestamp()) * 4096000)::bigint + 1;

-- Returns a stamp that is above this connection's previous one, unless the clock has gone back by
-- over a minute. PGlite needs this, since its clock has only whole milliseconds. A parallel query
-- could not write the setting, but PGlite runs none.
CREATE OR REPLACE FUNCTION @helpers@._idgen_rising_stamp() RETURNS bigint
    LANGUAGE plpgsql VOLATILE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    last constant bigint := nullif(current_setting('idgen_portable.last_stamp', true), '');
    stamp bigint := @helpers@._idgen_now_stamp();
BEGIN
    IF last - stamp BETWEEN 0 AND 60 * 4096000 THEN
        stamp := last + 1;
    END IF;
    RETURN set_config('idgen_portable.last_stamp', stamp::text, false);
END
$$;

-- Builds a UUIDv7. The first half is the stamp, with the version digit between the millisecond and
-- its fraction. The second half, the variant and 62 random bits, is taken from a UUIDv4.
CREATE OR REPLACE FUNCTION @extschema@.idgen_uuidv7() RETURNS uuid
    LANGUAGE sql VOLATILE PARALLEL SAFE
RETURN encode(overlay(uuid_send(gen_random_uuid()) PLACING int8send(overlay(
    CASE WHEN strpos(version(), 'emscripten') > 0 THEN @helpers@._idgen_rising_stamp()
         ELSE @helpers@._idgen_now_stamp() END::bit(60)
    PLACING B'0111' FROM 49 FOR 0)::bigint) FROM 1), 'hex')::uuid;

CREATE OR REPLACE FUNCTION @extschema@.uuidv7() RETURNS uuid
    LANGUAGE sql VOLATILE PARALLEL SAFE
RETURN @extschema@.idgen_uuidv7();

CREATE OR REPLACE FUNCTION @extschema@.idgen_uuidv4() RETURNS uuid
    LANGUAGE sql VOLATILE STRICT PARALLEL SAFE
RETURN gen_random_uuid();

CREATE OR REPLACE FUNCTION @extschema@.uuidv4() RETURNS uuid
    LANGUAGE sql VOLATILE STRICT PARALLEL SAFE
RETURN gen_random_uuid();

CREATE OR REPLACE FUNCTION @extschema@.uuidv7_at(ts timestamptz) RETURNS uuid
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    unix_ms constant numeric := @helpers@._idgen_unix_ms(ts);
BEGIN
    IF unix_ms NOT BETWEEN 0 AND 281474976710655 THEN
        RAISE datetime_field_overflow USING MESSAGE = format(
            'time %s is outside what a UUIDv7 or ULID can hold, the years 1970 to 10889',
            @helpers@._idgen_iso(unix_ms));
    END IF;
    RETURN lpad(to_hex(unix_ms::bigint), 12, '0') || '7' || substr(gen_random_uuid()::text, 16);
END
$$;

-- Returns the lowest ULID for `ts`, as a uuid. A time out of range gives all zeros or all ones.
CREATE OR REPLACE FUNCTION @helpers@._idgen_uuid_floor(ts timestamptz) RETURNS uuid
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    unix_ms constant numeric := @helpers@._idgen_unix_ms(ts);
BEGIN
    IF unix_ms > 281474976710655 THEN
        RETURN repeat('f', 32);
    END IF;
    RETURN lpad(to_hex(greatest(unix_ms, 0)::bigint), 12, '0') || repeat('0', 20);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.uuidv7_min(ts timestamptz) RETURNS uuid
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    bytes bytea := uuid_send(@helpers@._idgen_uuid_floor(ts));
BEGIN
    bytes := set_byte(bytes, 6, get_byte(bytes, 6) & 15 | 112);  -- the version
    bytes := set_byte(bytes, 8, get_byte(bytes, 8) & 63 | 128);  -- the variant
    RETURN encode(bytes, 'hex');
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id uuid) RETURNS timestamptz
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    bytes constant bytea := uuid_send(id);
    hex text;
    steps text;
BEGIN
    IF get_byte(bytes, 8) >> 6 <> 2 THEN  -- the variant
        RETURN NULL;
    ELSIF get_byte(bytes, 6) >> 4 = 7 THEN
        RETURN @helpers@._idgen_ulid_time(id);
    END IF;
    -- Versions 1 and 6 count steps of 100 ns from 1582.
    hex := encode(bytes, 'hex');
    steps := CASE substr(hex, 13, 1)
        WHEN '1' THEN substr(hex, 14, 3) || substr(hex, 9, 4) || substr(hex, 1, 8)
        WHEN '6' THEN substr(hex, 1, 12) || substr(hex, 14, 3) END;
    RETURN @helpers@._idgen_time_at(('x' || steps)::bit(60)::bigint / 10 - 12219292800000000);
END
$$;

-- A ULID is two digits for the first 8 bits, and then twice twelve digits for 60 bits.
CREATE OR REPLACE FUNCTION @helpers@._idgen_ulid_digits(
    first_byte int, high bigint, low bigint, pairs bytea) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN encode(substr(pairs, first_byte * 2 + 1, 2)
              || @helpers@._idgen_twelve_digits(high, pairs, 1024::bigint)
              || @helpers@._idgen_twelve_digits(low, pairs, 1024::bigint), 'escape');

CREATE OR REPLACE FUNCTION @extschema@.uuid_to_ulid(id uuid) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    bits constant varbit := ('x' || encode(uuid_send(id), 'hex'))::varbit;
    high constant bigint := substring(bits FROM 9 FOR 60)::bigint;
    low constant bigint := substring(bits FROM 69)::bigint;
BEGIN
    RETURN @helpers@._idgen_ulid_digits(substring(bits FOR 8)::int, high, low,
        @helpers@._idgen_digit_pairs('0123456789ABCDEFGHJKMNPQRSTVWXYZ'::text));
END
$$;

-- Decodes 26 digits of base 32, which may be in upper case only if `any_case`. Returns NULL for any
-- other text.
CREATE OR REPLACE FUNCTION @helpers@._idgen_from_base32(value text, any_case boolean) RETURNS uuid
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    digits bytea;
    known constant bytea := CASE WHEN any_case
        THEN @helpers@._idgen_digit_values('0123456789abcdefghjkmnpqrstvwxyz'::text,
                                           '0123456789ABCDEFGHJKMNPQRSTVWXYZ'::text)
        ELSE @helpers@._idgen_digit_values('0123456789abcdefghjkmnpqrstvwxyz'::text,
                                           '0123456789abcdefghjkmnpqrstvwxyz'::text) END;
    high bigint := 0;
    low bigint := 0;
BEGIN
    IF octet_length(value) <> 26 OR value COLLATE "C" >= '8' THEN
        RETURN NULL;
    END IF;
    digits := convert_to(value, 'SQL_ASCII');
    FOR place IN 2 .. 13 LOOP
        high := high * 32 + @helpers@._idgen_digit_at(digits, place, known);
        low := low * 32 + @helpers@._idgen_digit_at(digits, place + 12, known);
    END LOOP;
    -- The first 64 bits are those of the first two digits and all but the last four of `high`.
    RETURN encode(int8send((@helpers@._idgen_digit_at(digits, 0, known) * 32::bigint
                            + @helpers@._idgen_digit_at(digits, 1, known)) << 56 | (high >> 4))
                  || int8send(high << 60 | low), 'hex')::uuid;
END
$$;

-- Decodes the 26 digits of base 32 that follow the first `skipped` characters of `value`. They may
-- be in upper case only if `kind` is 'ULID'.
CREATE OR REPLACE FUNCTION @helpers@._idgen_base32_in(kind text, value text, skipped int)
    RETURNS uuid
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    id constant uuid := @helpers@._idgen_from_base32(substr(value, skipped + 1), kind = 'ULID');
BEGIN
    IF id IS NULL THEN
        PERFORM @helpers@._idgen_check_digits(kind, value, skipped, CASE kind
            WHEN 'ULID' THEN '[0-9A-HJKMNP-TV-Za-hjkmnp-tv-z]' ELSE '[0-9a-hjkmnp-tv-z]' END,
            26, ' of base 32'::text);
        PERFORM @helpers@._idgen_bad_character(
            kind, value, skipped + 1,
            'The first digit is at most 7, since 128 bits hold no more.'::text);
    END IF;
    RETURN id;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.ulid_to_uuid(ulid text) RETURNS uuid
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @helpers@._idgen_base32_in('ULID'::text, @helpers@._idgen_trimmed(ulid), 0);

CREATE OR REPLACE FUNCTION @extschema@.ulid() RETURNS text
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL SAFE AS $$
BEGIN
    RETURN @extschema@.uuid_to_ulid(@extschema@.idgen_uuidv7());
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.ulid_at(ts timestamptz) RETURNS text
    LANGUAGE sql VOLATILE STRICT PARALLEL SAFE
RETURN @extschema@.uuid_to_ulid(@extschema@.uuidv7_at(ts));

CREATE OR REPLACE FUNCTION @extschema@.ulid_min(ts timestamptz) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@.uuid_to_ulid(@helpers@._idgen_uuid_floor(ts));

-- Validates a TypeID's prefix, and returns it with an underscore appended, unless it is empty.
CREATE OR REPLACE FUNCTION @helpers@._idgen_typeid_start(prefix text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF octet_length(prefix) = 0 THEN
        RETURN '';
    ELSIF NOT @helpers@._idgen_is_prefix(prefix) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid TypeID prefix: %s', @helpers@._idgen_quoted(prefix)),
            HINT = 'A prefix is up to 63 of the letters a to z, '
                   'with underscores only between them.';
    END IF;
    RETURN prefix || '_';
END
$$;

CREATE OR REPLACE FUNCTION @helpers@._idgen_typeid_digits(id uuid) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    RETURN pg_catalog.lower(@extschema@.uuid_to_ulid(id) COLLATE pg_catalog."C");
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.uuid_to_typeid(prefix text, id uuid) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @helpers@._idgen_typeid_start(prefix)
    || @helpers@._idgen_typeid_digits(id);

CREATE OR REPLACE FUNCTION @extschema@.typeid(prefix text) RETURNS text
    LANGUAGE sql VOLATILE STRICT PARALLEL SAFE
RETURN @helpers@._idgen_typeid_start(prefix)
    || lower(@extschema@.ulid() COLLATE "C") COLLATE "default";

CREATE OR REPLACE FUNCTION @extschema@.typeid_to_uuid(typeid text) RETURNS uuid
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @helpers@._idgen_base32_in(
    'TypeID'::text, typeid, length(@helpers@._idgen_prefix_in('TypeID'::text, typeid)));

CREATE OR REPLACE FUNCTION @extschema@.typeid_prefix(typeid text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN CASE WHEN @extschema@.typeid_to_uuid(typeid) IS NOT NULL THEN left(typeid, -27) END;
END
$$;

-- Decodes `id` if it is `start` and 26 digits of base 32. Otherwise returns NULL.
CREATE OR REPLACE FUNCTION @helpers@._idgen_uuid_after(start text, id text) RETURNS uuid
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    value constant text COLLATE "C" := @helpers@._idgen_trimmed_to(id, length(start) + 26);
BEGIN
    RETURN CASE WHEN starts_with(value, start COLLATE "C")
                THEN @helpers@._idgen_from_base32(substr(value, length(start) + 1), false) END;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.typeid_decode(prefix text, id text) RETURNS uuid
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @helpers@._idgen_uuid_after(@helpers@._idgen_typeid_start(prefix), id);
