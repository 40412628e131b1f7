-- What is wrong with a column's default. Each function takes a row of _idgen_defaults(), as `d`.

-- Why every call would fail, by trying its constant arguments on a function that changes nothing.
CREATE OR REPLACE FUNCTION @extschema@._idgen_argument_problem(d record, generator record)
    RETURNS text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = error AS $$
DECLARE
    first constant jsonb := @extschema@._idgen_argument(d.call, 0);
    second constant jsonb := @extschema@._idgen_argument(d.call, 1);
    no_uuid constant uuid := '00000000-0000-0000-0000-000000000000';
    shard_id bigint := generator.shard_id;
BEGIN
    IF generator.layout IS NOT NULL THEN
        IF generator.follows_database
           AND (@extschema@.snowflake_layout(generator.layout)).shard_bits > 0 THEN
            shard_id := @extschema@._idgen_database_shard();
        END IF;
        PERFORM @extschema@.snowflake_make(
            clock_timestamp(), coalesce(shard_id, 0), 0::bigint, generator.layout);
    ELSIF d.function = 'nanoid' THEN
        PERFORM @extschema@.nanoid_collision_probability(
            1::float8, coalesce(@extschema@._idgen_number_in(first), 1)::int,
            coalesce(@extschema@._idgen_text_in(second), '01'));
    ELSIF d.function = 'id_alphabet' THEN
        PERFORM @extschema@.id_alphabet(@extschema@._idgen_text_in(first));
    ELSIF d.function = 'typeid' THEN
        PERFORM @extschema@.uuid_to_typeid(@extschema@._idgen_text_in(first), no_uuid);
    END IF;
    RETURN NULL;
EXCEPTION WHEN data_exception THEN
    RETURN SQLERRM;
END
$$;

-- The most characters that a call gives; NULL if its arguments do not say.
CREATE OR REPLACE FUNCTION @extschema@._idgen_result_length(d record, layout text) RETURNS bigint
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    first constant jsonb := @extschema@._idgen_argument(d.call, 0);
    prefix constant text := @extschema@._idgen_text_in(first);
BEGIN
    CASE
    WHEN layout IS NOT NULL THEN
        RETURN length(@extschema@.snowflake_min('infinity'::timestamptz, layout)::text);
    WHEN d.function = 'nanoid' THEN
        RETURN CASE WHEN first IS NULL THEN 21 ELSE @extschema@._idgen_number_in(first) END;
    WHEN d.function = 'ulid' THEN
        RETURN 26;
    WHEN d.function = 'typeid' THEN
        RETURN 26 + length(prefix) + (prefix <> '')::int;
    WHEN d.function IN ('uuidv7', 'uuidv4', 'idgen_uuidv7', 'idgen_uuidv4') THEN
        RETURN 36;
    WHEN d.function = 'base62_encode' THEN
        RETURN greatest(
            @extschema@._idgen_number_in(@extschema@._idgen_argument(d.call, 1)),
            (SELECT 11 FROM pg_proc
             WHERE oid = (first ->> 'funcid')::oid AND starts_with(proname, 'snowflake_next')));
    ELSE
        RETURN NULL;
    END CASE;
END
$$;

-- How many characters a call of nanoid() draws from; NULL if its arguments do not say.
CREATE OR REPLACE FUNCTION @extschema@._idgen_nanoid_radix(call jsonb) RETURNS int
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    alphabet constant jsonb := @extschema@._idgen_argument(call, 1);
BEGIN
    IF alphabet IS NULL THEN
        RETURN 64;
    ELSIF (alphabet ->> 'funcid')::oid = to_regprocedure('@extschema@.id_alphabet(text)') THEN
        RETURN length(@extschema@.id_alphabet(
            @extschema@._idgen_text_in(@extschema@._idgen_argument(alphabet, 0))));
    END IF;
    RETURN length(@extschema@._idgen_text_in(alphabet));
EXCEPTION WHEN data_exception THEN
    RETURN NULL;  -- The inner call has a finding of its own.
END
$$;

-- The characters of the IDs that are meant to sort as text; NULL for the others.
CREATE OR REPLACE FUNCTION @extschema@._idgen_sorted_alphabet(function name) RETURNS text
    LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN CASE
    WHEN function = 'ulid' THEN @extschema@.id_alphabet('crockford32'::text)
    WHEN function = 'typeid' THEN lower(@extschema@.id_alphabet('crockford32'::text) COLLATE "C")
    WHEN function = 'base62_encode' THEN @extschema@.id_alphabet('base62'::text)
    WHEN function IN ('uuidv7', 'idgen_uuidv7') THEN @extschema@.id_alphabet('hex'::text)
END;

-- Whether a collation sorts codes of an alphabet as "C" does. Pairs catch the likes of Czech "ch".
-- NULL if the collation has just been dropped, or the system no longer has it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_sorts_as_c(collation_oid oid, alphabet text)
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

CREATE OR REPLACE FUNCTION @extschema@._idgen_collation_findings()
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
BEGIN ATOMIC
    WITH uses AS MATERIALIZED (
        SELECT collation_oid, @extschema@._idgen_sorted_alphabet(function) AS alphabet,
               array_agg(d.object) AS objects
        FROM @extschema@._idgen_defaults() d
        WHERE is_whole AND collation_oid <> 0
        GROUP BY collation_oid, function)
    SELECT 'warning', unnest(objects),
           format('collation %I does not sort these IDs in their order', collname),
           'Give the column COLLATE "C", or store the IDs as uuid or bigint.'
    FROM uses JOIN pg_collation c ON c.oid = collation_oid
    WHERE CASE WHEN alphabet IS NOT NULL
               THEN NOT @extschema@._idgen_sorts_as_c(collation_oid, alphabet) END;
END;

-- The first role that logs in and may insert, but may not evaluate the default; and the cure.
CREATE OR REPLACE FUNCTION @extschema@._idgen_missing_grant(
    d record, OUT role name, OUT cure text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sequence constant oid := CASE WHEN d.function = 'snowflake_nextval' THEN d.sequence END;
    may_call boolean;
BEGIN
    IF sequence IS NULL AND has_function_privilege('public', d.function_oid, 'EXECUTE') THEN
        RETURN;
    END IF;
    -- An owner is left out, since it often only runs the migrations.
    SELECT rolname, has_function_privilege(r.oid, d.function_oid, 'EXECUTE') INTO role, may_call
    FROM pg_class c, aclexplode(relacl) JOIN pg_roles r ON r.oid = grantee
    WHERE c.oid = d.relation AND privilege_type = 'INSERT' AND rolcanlogin
      AND grantee <> relowner
      AND (NOT has_function_privilege(r.oid, d.function_oid, 'EXECUTE')
           OR NOT has_sequence_privilege(r.oid, sequence, 'USAGE, UPDATE'))
    ORDER BY rolname LIMIT 1;
    IF may_call THEN
        cure := format('GRANT USAGE ON SEQUENCE %s TO %I',
                       @extschema@._idgen_name_of(sequence), role);
    ELSIF NOT may_call THEN
        cure := format('GRANT EXECUTE ON FUNCTION %s TO %I', d.function_oid::regprocedure, role);
    END IF;
END
$$;

-- `no_shard_hint` is NULL if the database has a shard, or will be given one.
CREATE OR REPLACE FUNCTION @extschema@._idgen_default_findings(d record, no_shard_hint text)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    generator record := @extschema@._idgen_generator_of(d);
    problem constant text := @extschema@._idgen_argument_problem(d, generator);
    missing record := @extschema@._idgen_missing_grant(d);
    layout record;
    needed bigint;
    row_count float8;
BEGIN
    IF problem IS NOT NULL THEN
        RETURN QUERY SELECT 'error', d.object, 'its default can only fail: ' || problem,
            'Change the default, or give the database a shard number that fits its layout.';
        RETURN;
    END IF;
    IF missing.role IS NOT NULL THEN
        RETURN QUERY SELECT 'warning', d.object,
            format('its default can only fail for role %I, which may insert', missing.role),
            format('Run %s.', missing.cure);
    END IF;

    IF generator.layout IS NOT NULL THEN
        layout := @extschema@.snowflake_layout(generator.layout);
        IF generator.follows_database AND layout.shard_bits > 0 AND no_shard_hint IS NOT NULL THEN
            RETURN QUERY SELECT 'error', d.object,
                'its default is a snowflake, but idgen.shard_id is not set', no_shard_hint;
        END IF;
        IF d.function = 'snowflake_next_as' AND layout.ends_at < now() + interval '2 years' THEN
            RETURN QUERY SELECT 'warning', d.object,
                format('its layout ends at %s', to_json(layout.ends_at) #>> '{}'),
                'Move to a layout that lasts longer.';
        END IF;
        IF d.is_whole AND @extschema@._idgen_type_limit(d.type, d.modifier)
                        < @extschema@.snowflake_min('infinity'::timestamptz, layout.spec) THEN
            RETURN QUERY SELECT 'error', d.object,
                format('type %s is too narrow for a snowflake', format_type(d.type, d.modifier)),
                'Change the column to bigint.';
        END IF;
    END IF;

    needed := @extschema@._idgen_result_length(d, generator.layout);
    -- A modifier is the length plus 4.
    IF d.is_whole AND d.type IN ('varchar'::regtype, 'bpchar'::regtype)
       AND d.modifier - 4 BETWEEN 0 AND needed - 1 THEN
        RETURN QUERY SELECT 'error', d.object,
            format('type %s is too short for its default, which has up to %s characters',
                   format_type(d.type, d.modifier), needed),
            'Change the column to text.';
    END IF;

    IF d.is_whole AND d.function = 'nanoid' AND EXISTS (
        SELECT FROM pg_index
        WHERE indrelid = d.relation AND indisunique AND indnkeyatts = 1 AND indkey[0] = d.attnum)
    THEN
        row_count := (SELECT sum(greatest(reltuples, pg_stat_get_live_tuples(oid)))
                      FROM @extschema@._idgen_tables_under(d.relation));
        -- The birthday bound, in logarithms, since the number of IDs can be beyond a float8.
        IF ln(greatest(row_count * (row_count - 1) / 2, 1e-9))
           - needed * ln(nullif(@extschema@._idgen_nanoid_radix(d.call), 0)::float8)
           > ln(-ln(0.99::float8)) THEN
            RETURN QUERY SELECT 'warning', d.object,
                format('%s characters are too short for %s unique rows: '
                       'the chance of a clash is over 1%%', needed, row_count::bigint),
                'Make the NanoID longer (see nanoid_length_needed()), '
                'or retry the insert on a clash.';
        END IF;
    END IF;
END
$$;
