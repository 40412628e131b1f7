-- The findings of idgen_check() about defaults. `column_default` is a row of _idgen_defaults(), and
-- `generator` is what _idgen_generator_of() returns for that row.

-- Returns the error message that every evaluation of a default would raise, or NULL. We find it by
-- passing the constant arguments to a function that validates them and has no side effects.
CREATE OR REPLACE FUNCTION @helpers@._idgen_argument_problem(
    column_default record, generator record) RETURNS text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = error AS $$
DECLARE
    first constant jsonb := @helpers@._idgen_argument(column_default.call, 0);
    second constant jsonb := @helpers@._idgen_argument(column_default.call, 1);
    nil_uuid constant uuid := '00000000-0000-0000-0000-000000000000';
    shard_id bigint := generator.shard_id;
    node_bits int;
BEGIN
    IF generator.layout IS NOT NULL THEN
        IF column_default.function = 'snowflake_next_for' THEN
            PERFORM @extschema@.node_of(0::bigint, generator.layout);
        END IF;
        node_bits := nullif(@helpers@._idgen_node_bits(generator.layout), 0);
        IF @helpers@._idgen_database_shard() >> node_bits > 0 THEN
            RETURN 'this database''s number does not fit the layout''s node';
        END IF;
        IF generator.follows_database
           AND (@extschema@.snowflake_layout(generator.layout)).shard_bits > 0 THEN
            shard_id := @helpers@._idgen_database_shard();
        END IF;
        PERFORM @extschema@.snowflake_make(
            clock_timestamp(), coalesce(shard_id, 0), 0::bigint, generator.layout);
    ELSIF column_default.function = 'nanoid' THEN
        PERFORM @extschema@.nanoid_collision_probability(
            1::float8, coalesce(@helpers@._idgen_number_in(first), 1)::int,
            coalesce(@helpers@._idgen_text_in(second), '01'));
    ELSIF column_default.function = 'id_alphabet' THEN
        PERFORM @extschema@.id_alphabet(@helpers@._idgen_text_in(first));
    ELSIF column_default.function = 'typeid' THEN
        PERFORM @extschema@.uuid_to_typeid(@helpers@._idgen_text_in(first), nil_uuid);
    ELSIF column_default.function = 'prefixed_id' THEN
        PERFORM @extschema@.prefixed_id(@helpers@._idgen_text_in(first), 0::bigint);
    END IF;
    RETURN NULL;
EXCEPTION WHEN data_exception THEN
    RETURN SQLERRM;
END
$$;

-- Returns the greatest length of a call's result as text, or NULL if its arguments do not tell.
CREATE OR REPLACE FUNCTION @helpers@._idgen_result_length(column_default record, layout text)
    RETURNS bigint
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    first constant jsonb := @helpers@._idgen_argument(column_default.call, 0);
    prefix constant text := @helpers@._idgen_text_in(first);
BEGIN
    CASE
    WHEN layout IS NOT NULL THEN
        RETURN length(@extschema@.snowflake_min('infinity'::timestamptz, layout)::text);
    WHEN column_default.function = 'nanoid' THEN
        RETURN CASE WHEN first IS NULL THEN 21 ELSE @helpers@._idgen_number_in(first) END;
    WHEN column_default.function = 'ulid' THEN
        RETURN 26;
    WHEN column_default.function = 'typeid' THEN
        RETURN 26 + length(prefix) + (prefix <> '')::int;
    WHEN column_default.function = 'prefixed_id' THEN
        RETURN 12 + length(prefix);
    WHEN column_default.function IN ('uuidv7', 'uuidv4', 'idgen_uuidv7', 'idgen_uuidv4') THEN
        RETURN 36;
    WHEN column_default.function = 'base62_encode' THEN
        RETURN greatest(
            @helpers@._idgen_number_in(@helpers@._idgen_argument(column_default.call, 1)),
            (SELECT 11 FROM pg_proc
             WHERE oid = (first ->> 'funcid')::oid AND starts_with(proname, 'snowflake_next')));
    ELSE
        RETURN NULL;
    END CASE;
END
$$;

-- Returns the size of the alphabet in a call of nanoid(), or NULL if its arguments do not tell.
CREATE OR REPLACE FUNCTION @helpers@._idgen_nanoid_radix(call jsonb) RETURNS int
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    alphabet constant jsonb := @helpers@._idgen_argument(call, 1);
BEGIN
    IF alphabet IS NULL THEN
        RETURN 64;
    ELSIF (alphabet ->> 'funcid')::oid = to_regprocedure('@extschema@.id_alphabet(text)') THEN
        RETURN length(@extschema@.id_alphabet(
            @helpers@._idgen_text_in(@helpers@._idgen_argument(alphabet, 0))));
    END IF;
    RETURN length(@helpers@._idgen_text_in(alphabet));
EXCEPTION WHEN data_exception THEN
    RETURN NULL;  -- The invalid call of id_alphabet() is reported separately.
END
$$;

-- Returns the alphabet of a function whose IDs are meant to sort as text, or NULL for any other.
CREATE OR REPLACE FUNCTION @helpers@._idgen_sorted_alphabet(function name) RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN CASE
    WHEN function = 'ulid' THEN @extschema@.id_alphabet('crockford32'::text)
    WHEN function = 'typeid' THEN lower(@extschema@.id_alphabet('crockford32'::text) COLLATE "C")
    WHEN function IN ('base62_encode', 'prefixed_id') THEN @extschema@.id_alphabet('base62'::text)
    WHEN function IN ('uuidv7', 'idgen_uuidv7') THEN @extschema@.id_alphabet('hex'::text)
END;

-- Returns true if a collation sorts an alphabet's strings as "C" does. We sort pairs of characters,
-- to detect contractions such as Czech "ch". Returns NULL if the collation has just been dropped,
-- or the operating system no longer has it.
CREATE OR REPLACE FUNCTION @helpers@._idgen_sorts_as_c(collation_oid oid, alphabet text)
    RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    result boolean;
BEGIN
    EXECUTE format('SELECT array_agg(code ORDER BY code COLLATE %s)
                         = array_agg(code ORDER BY code COLLATE "C")
                    FROM string_to_table($1, NULL) a, string_to_table($1, NULL) b,
                         textcat(a, b) code', collation_oid::regcollation)
    INTO result USING alphabet;
    RETURN result;
EXCEPTION WHEN OTHERS THEN
    RETURN NULL;
END
$$;

-- Returns the first login role that may insert into the table but lacks a privilege that the
-- default needs. `cure` is the GRANT statement that fixes that.
CREATE OR REPLACE FUNCTION @helpers@._idgen_missing_grant(
    column_default record, OUT role name, OUT cure text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sequence constant oid := column_default.sequence;
    may_call boolean;
BEGIN
    IF sequence IS NULL AND has_function_privilege('public', column_default.function_oid, 'EXECUTE')
    THEN
        RETURN;
    END IF;
    -- Skip the table's owner, which often only runs migrations.
    SELECT rolname, has_function_privilege(r.oid, column_default.function_oid, 'EXECUTE')
    INTO role, may_call
    FROM pg_class c, aclexplode(relacl) JOIN pg_roles r ON r.oid = grantee
    WHERE c.oid = column_default.relation AND privilege_type = 'INSERT' AND rolcanlogin
      AND grantee <> relowner
      AND (NOT has_function_privilege(r.oid, column_default.function_oid, 'EXECUTE')
           OR NOT has_sequence_privilege(r.oid, sequence, 'USAGE, UPDATE'))
    ORDER BY rolname LIMIT 1;
    IF may_call THEN
        cure := format('GRANT USAGE ON SEQUENCE %s TO %I',
                       @helpers@._idgen_name_of(sequence), role);
    ELSIF NOT may_call THEN
        cure := format('GRANT EXECUTE ON FUNCTION %s TO %I',
                       column_default.function_oid::regprocedure, role);
    END IF;
END
$$;

-- Returns the findings about a valid call that depend on the column's type, and not on its table.
-- `no_shard_hint` is NULL if the database has a shard number, or will get one.
CREATE OR REPLACE FUNCTION @helpers@._idgen_call_findings(
    column_default record, generator record, no_shard_hint text)
    RETURNS TABLE (severity text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    alphabet constant text := @helpers@._idgen_sorted_alphabet(column_default.function);
    layout record;
    needed bigint;
BEGIN
    IF generator.layout IS NOT NULL THEN
        layout := @extschema@.snowflake_layout(generator.layout);
        IF no_shard_hint IS NOT NULL AND (generator.follows_database AND layout.shard_bits > 0
                                          OR @helpers@._idgen_node_bits(layout.spec) > 0) THEN
            RETURN QUERY SELECT 'error',
                'its default is a snowflake, but idgen.shard_id is not set', no_shard_hint;
        END IF;
        IF column_default.function IN ('snowflake_next_as', 'snowflake_next_for')
           AND layout.ends_at < now() + interval '2 years' THEN
            RETURN QUERY SELECT 'warning',
                format('its layout ends at %s', to_json(layout.ends_at) #>> '{}'),
                'Move to a layout that lasts longer.';
        END IF;
        IF column_default.is_whole
           AND @helpers@._idgen_type_limit(column_default.type, column_default.modifier)
               < @extschema@.snowflake_min('infinity'::timestamptz, layout.spec) THEN
            RETURN QUERY SELECT 'error', format('type %s is too narrow for a snowflake',
                format_type(column_default.type, column_default.modifier)),
                'Change the column to bigint.';
        END IF;
    END IF;

    needed := @helpers@._idgen_result_length(column_default, generator.layout);
    -- The type modifier of varchar(n) and char(n) is n + 4.
    IF column_default.is_whole AND column_default.type IN ('varchar'::regtype, 'bpchar'::regtype)
       AND column_default.modifier - 4 BETWEEN 0 AND needed - 1 THEN
        RETURN QUERY SELECT 'error',
            format('type %s is too short for its default, which has up to %s characters',
                   format_type(column_default.type, column_default.modifier), needed),
            'Change the column to text.';
    END IF;

    IF column_default.is_whole
       AND column_default.function IN ('prefixed_id', 'base62_encode', 'short_code')
       AND (EXISTS (SELECT FROM pg_type WHERE oid = column_default.type AND typname = 'citext')
            OR EXISTS (SELECT FROM pg_collation
                       WHERE oid = column_default.collation_oid AND NOT collisdeterministic)) THEN
        RETURN QUERY SELECT 'error',
            'its type or collation can ignore case, so different IDs compare as equal',
            'Change the column to text COLLATE "C".';
    ELSIF column_default.is_whole AND column_default.collation_oid <> 0 AND alphabet IS NOT NULL
          AND NOT @helpers@._idgen_sorts_as_c(column_default.collation_oid, alphabet) THEN
        RETURN QUERY SELECT 'warning',
            format('collation %I does not sort these IDs in their order', collname),
            'Give the column COLLATE "C", or store the IDs as uuid or bigint.'
        FROM pg_collation WHERE oid = column_default.collation_oid;
    END IF;

    IF column_default.function = 'ulid' AND column_default.is_whole
       AND column_default.type = 'bpchar'::regtype THEN
        RETURN QUERY SELECT 'warning',
            format('ulid_between() cannot use an index on type %s',
                   format_type(column_default.type, column_default.modifier)),
            'Change the column to text COLLATE "C".';
    END IF;
END
$$;

-- Warns if a unique column has so many rows that its NanoIDs may collide. Its whole default is a
-- call of nanoid() that draws `length` characters from an alphabet of `radix`.
CREATE OR REPLACE FUNCTION @helpers@._idgen_clash_findings(
    column_default record, length bigint, radix int)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    row_count float8;
BEGIN
    IF NOT EXISTS (
        SELECT FROM pg_index
        WHERE indrelid = column_default.relation AND indisunique
          AND indnkeyatts = 1 AND indkey[0] = column_default.attnum)
    THEN
        RETURN;
    END IF;
    row_count := (SELECT sum(greatest(reltuples, pg_stat_get_live_tuples(oid)))
                  FROM @helpers@._idgen_family(column_default.relation) WHERE relkind = 'r');
    -- Apply the birthday bound in logarithms, since the number of possible IDs can overflow float8.
    IF ln(greatest(row_count * (row_count - 1) / 2, 1e-9)) - length * ln(radix::float8)
       > ln(-ln(0.99::float8)) THEN
        RETURN QUERY SELECT 'warning', column_default.object,
            format('%s characters are too short for %s unique rows: '
                   'the chance of a clash is over 1%%', length, row_count::bigint),
            'Make the NanoID longer (see nanoid_length_needed()), or retry the insert on a clash.';
    END IF;
END
$$;
