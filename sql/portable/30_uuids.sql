-- UUIDs, and ULIDs and TypeIDs, which are UUIDs written another way.

-- The time in 1/4,096 ms, with the version between the millisecond and its fraction. The 1 keeps
-- the float8 from falling short of a millisecond. The variant and 62 random bits are a UUIDv4's.
CREATE OR REPLACE FUNCTION @extschema@.idgen_uuidv7() RETURNS uuid
    LANGUAGE sql VOLATILE PARALLEL SAFE
RETURN (overlay(lpad(to_hex((date_part('epoch', clock_timestamp()) * 4096000)::bigint + 1), 15, '0')
                PLACING '7' FROM 13 FOR 0) || substr(gen_random_uuid()::text, 20))::uuid;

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
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    unix_ms constant numeric := @extschema@._idgen_unix_ms(ts);
BEGIN
    IF unix_ms NOT BETWEEN 0 AND 281474976710655 THEN
        RAISE datetime_field_overflow USING MESSAGE = format(
            'time %s is outside what a UUIDv7 or ULID can hold, the years 1970 to 10889',
            @extschema@._idgen_iso(unix_ms));
    END IF;
    RETURN lpad(to_hex(unix_ms::bigint), 12, '0') || '7' || substr(gen_random_uuid()::text, 16);
END
$$;

-- The lowest 128-bit value of a millisecond, clamped to the ends: the lowest ULID.
CREATE OR REPLACE FUNCTION @extschema@._idgen_uuid_floor(ts timestamptz) RETURNS uuid
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    unix_ms constant numeric := @extschema@._idgen_unix_ms(ts);
BEGIN
    IF unix_ms > 281474976710655 THEN
        RETURN repeat('f', 32);
    END IF;
    RETURN lpad(to_hex(greatest(unix_ms, 0)::bigint), 12, '0') || repeat('0', 20);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.uuidv7_min(ts timestamptz) RETURNS uuid
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    bytes bytea := uuid_send(@extschema@._idgen_uuid_floor(ts));
BEGIN
    bytes := set_byte(bytes, 6, get_byte(bytes, 6) & 15 | 112);  -- the version
    bytes := set_byte(bytes, 8, get_byte(bytes, 8) & 63 | 128);  -- the variant
    RETURN encode(bytes, 'hex');
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.timestamp_of(id uuid) RETURNS timestamptz
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    hex constant text := encode(uuid_send(id), 'hex');
    -- Versions 1 and 6 count steps of 100 ns from 1582.
    steps constant text := CASE substr(hex, 13, 1)
        WHEN '1' THEN substr(hex, 14, 3) || substr(hex, 9, 4) || substr(hex, 1, 8)
        WHEN '6' THEN substr(hex, 1, 12) || substr(hex, 14, 3) END;
BEGIN
    IF substr(hex, 17, 1) NOT IN ('8', '9', 'a', 'b') THEN
        RETURN NULL;
    ELSIF substr(hex, 13, 1) = '7' THEN
        RETURN @extschema@._idgen_time_at(('x' || left(hex, 12))::bit(48)::bigint * 1000);
    END IF;
    RETURN @extschema@._idgen_time_at(('x' || steps)::bit(60)::bigint / 10 - 12219292800000000);
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.uuid_to_ulid(id uuid) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    bits constant bit(130) := B'00' || ('x' || encode(uuid_send(id), 'hex'))::bit(128);
    ulid text := '';
BEGIN
    FOR place IN 0 .. 25 LOOP
        ulid := ulid || substr('0123456789ABCDEFGHJKMNPQRSTVWXYZ',
                               substring(bits FROM 5 * place + 1 FOR 5)::int + 1, 1);
    END LOOP;
    RETURN ulid;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.ulid_to_uuid(ulid text) RETURNS uuid
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    digits constant text := upper(@extschema@._idgen_check_form(
        'ULID'::text, @extschema@._idgen_trimmed(ulid),
        '[0-9A-HJKMNP-TV-Za-hjkmnp-tv-z]'::text, '^[0-7][0-9A-HJKMNP-TV-Za-hjkmnp-tv-z]{25}$'::text,
        'A ULID is 26 characters of base 32, and the first is at most 7.'::text) COLLATE "C");
    bits varbit := B'';
BEGIN
    FOR place IN 1 .. 26 LOOP
        bits := bits || (strpos('0123456789ABCDEFGHJKMNPQRSTVWXYZ',
                                substr(digits, place, 1) COLLATE "C") - 1)::bit(5);
    END LOOP;
    RETURN encode(int8send(substring(bits FROM 3 FOR 64)::bit(64)::bigint)
                  || int8send(substring(bits FROM 67)::bit(64)::bigint), 'hex');
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.ulid() RETURNS text
    LANGUAGE sql VOLATILE STRICT PARALLEL SAFE
RETURN @extschema@.uuid_to_ulid(@extschema@.idgen_uuidv7());

CREATE OR REPLACE FUNCTION @extschema@.ulid_at(ts timestamptz) RETURNS text
    LANGUAGE sql VOLATILE STRICT PARALLEL SAFE
RETURN @extschema@.uuid_to_ulid(@extschema@.uuidv7_at(ts));

CREATE OR REPLACE FUNCTION @extschema@.ulid_min(ts timestamptz) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@.uuid_to_ulid(@extschema@._idgen_uuid_floor(ts));

CREATE OR REPLACE FUNCTION @extschema@.uuid_to_typeid(prefix text, id uuid) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF prefix COLLATE "C" !~ '^([a-z]([a-z_]{0,61}[a-z])?)?$' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid TypeID prefix: %s', @extschema@._idgen_quoted(prefix)),
            HINT = 'A prefix is up to 63 of the letters a to z, '
                   'with underscores only between them.';
    END IF;
    RETURN concat_ws('_', nullif(prefix COLLATE "C", ''),
                     lower(@extschema@.uuid_to_ulid(id) COLLATE "C"));
END
$$;

CREATE OR REPLACE FUNCTION @extschema@.typeid(prefix text) RETURNS text
    LANGUAGE sql VOLATILE STRICT PARALLEL SAFE
RETURN @extschema@.uuid_to_typeid(prefix, @extschema@.idgen_uuidv7());

CREATE OR REPLACE FUNCTION @extschema@._idgen_check_typeid(typeid text) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@._idgen_check_form(
    'TypeID'::text, typeid, '[0-9a-z_]'::text,
    '^([a-z]([a-z_]{0,61}[a-z])?_)?[0-7][0-9a-hjkmnp-tv-z]{25}$'::text,
    'A TypeID is a prefix of a to z, an underscore, and a ULID in lower case.'::text);

CREATE OR REPLACE FUNCTION @extschema@.typeid_to_uuid(typeid text) RETURNS uuid
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN @extschema@.ulid_to_uuid(right(@extschema@._idgen_check_typeid(typeid), 26));

CREATE OR REPLACE FUNCTION @extschema@.typeid_prefix(typeid text) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN left(@extschema@._idgen_check_typeid(typeid), -27);
