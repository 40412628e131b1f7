-- Writes and reads the digits of base 32 and base 62. The tables that these functions take are
-- constants, which the planner makes once for each connection.

-- Returns every pair of an alphabet's characters, in order.
CREATE OR REPLACE FUNCTION @helpers@._idgen_digit_pairs(alphabet text) RETURNS bytea
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    digits constant text[] := string_to_array(alphabet, NULL);
    digit text;
    pairs text := '';
BEGIN
    FOREACH digit IN ARRAY digits LOOP
        pairs := pairs || digit || array_to_string(digits, digit);
    END LOOP;
    RETURN decode(pairs, 'escape');
END
$$;

-- Writes a number as 12 digits. `n2` is the number of pairs, which is the square of the base.
CREATE OR REPLACE FUNCTION @helpers@._idgen_twelve_digits(number bigint, pairs bytea, n2 bigint)
    RETURNS bytea
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN substr(pairs, (number / (n2 * n2 * n2 * n2 * n2) % n2)::int * 2 + 1, 2)
    || substr(pairs, (number / (n2 * n2 * n2 * n2) % n2)::int * 2 + 1, 2)
    || substr(pairs, (number / (n2 * n2 * n2) % n2)::int * 2 + 1, 2)
    || substr(pairs, (number / (n2 * n2) % n2)::int * 2 + 1, 2)
    || substr(pairs, (number / n2 % n2)::int * 2 + 1, 2)
    || substr(pairs, (number % n2)::int * 2 + 1, 2);

-- Returns each byte's value as a digit of `alphabet`, or else of `other`. 255 means that it is
-- none.
CREATE OR REPLACE FUNCTION @helpers@._idgen_digit_values(alphabet text, other text) RETURNS bytea
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    values_by_byte bytea := decode(repeat('ff', 256), 'hex');
BEGIN
    FOR place IN 1 .. length(alphabet) LOOP
        values_by_byte := set_byte(values_by_byte, ascii(substr(alphabet, place, 1)), place - 1);
        values_by_byte := set_byte(values_by_byte, ascii(substr(other, place, 1)), place - 1);
    END LOOP;
    RETURN values_by_byte;
END
$$;

-- Returns the value of the digit at `place`, from 0, or NULL if that byte is no digit.
CREATE OR REPLACE FUNCTION @helpers@._idgen_digit_at(digits bytea, place int, values_by_byte bytea)
    RETURNS int
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN nullif(get_byte(values_by_byte, get_byte(digits, place)), 255);
