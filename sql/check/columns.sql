-- Checks every column default that uses idgen, for idgen_check() in both editions.
--
-- A monitor may call this every few seconds, on thousands of tables. So consecutive columns with
-- the same call and type share the results that do not depend on the table.

-- Returns the findings that both editions have. The next function describes the arguments.
CREATE OR REPLACE FUNCTION @helpers@._idgen_schema_findings(
    no_shard_hint text, reached jsonb, callers_path text)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT * FROM @helpers@._idgen_column_findings(no_shard_hint, reached);
    RETURN QUERY SELECT * FROM @helpers@._idgen_function_findings(callers_path);
    RETURN QUERY SELECT * FROM @helpers@._idgen_grant_findings();
    RETURN QUERY SELECT * FROM @helpers@._idgen_plan_findings();
    RETURN QUERY SELECT * FROM @helpers@._idgen_subscription_findings();
END
$$;

-- Returns the findings about all defaults. `no_shard_hint` is NULL if the database has a shard
-- number, or will get one. `reached` is passed on to _idgen_native_column_findings().
CREATE OR REPLACE FUNCTION @helpers@._idgen_column_findings(no_shard_hint text, reached jsonb)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
    SET client_min_messages = error AS $$
DECLARE
    -- With more random bits than this, no table can have rows enough for a clash to be likely.
    ample_bits constant int := 100;
    column_default record;
    generator record;
    missing record;
    previous_call jsonb;
    kind text;
    previous_kind text;
    problem text;
    common jsonb;
    nanoid_length bigint;
    nanoid_radix int;
    is_for_everyone boolean;
    lowest_new_id bigint;
    highest bigint;
BEGIN
    FOR column_default IN
        SELECT defaults.*, (defaults.relation, defaults.attnum) IN (
                   SELECT * FROM @helpers@._idgen_keys_to_examine()) AS is_unusual
        FROM @helpers@._idgen_defaults() AS defaults
    LOOP
        IF column_default.call IS DISTINCT FROM previous_call THEN
            generator := @helpers@._idgen_generator_of(column_default);
            previous_call := column_default.call;
        END IF;
        kind := ROW(column_default.function_oid,
                    coalesce(generator.layout, column_default.call::text), generator.shard_id,
                    generator.follows_database, column_default.is_whole, column_default.type,
                    column_default.modifier, column_default.collation_oid);
        IF kind IS DISTINCT FROM previous_kind THEN
            previous_kind := kind;
            problem := @helpers@._idgen_argument_problem(column_default, generator);
            IF problem IS NULL THEN
                common := (SELECT jsonb_agg(f) FROM @helpers@._idgen_call_findings(
                    column_default, generator, no_shard_hint) f);
                is_for_everyone := column_default.function <> 'snowflake_nextval'
                    AND has_function_privilege('public', column_default.function_oid, 'EXECUTE');
                lowest_new_id := @extschema@.snowflake_min(clock_timestamp(), generator.layout);
            END IF;
            IF problem IS NULL AND column_default.function = 'nanoid' THEN
                nanoid_length := @helpers@._idgen_result_length(column_default, NULL::text);
                nanoid_radix := nullif(@helpers@._idgen_nanoid_radix(column_default.call), 0);
            END IF;
        END IF;

        IF problem IS NOT NULL THEN
            RETURN QUERY SELECT 'error', column_default.object,
                'its default can only fail: ' || problem,
                CASE WHEN problem ~ '^(shard_id must|this database)'
                THEN 'Change the default, or give the database a number that fits its layout.'
                ELSE 'Change the default. Evaluate it once to see the error''s own hint.' END;
            CONTINUE;
        END IF;
        IF common IS NOT NULL THEN
            RETURN QUERY SELECT f.severity, column_default.object, f.finding, f.hint
            FROM jsonb_to_recordset(common) AS f (severity text, finding text, hint text);
        END IF;
        IF NOT is_for_everyone THEN
            missing := @helpers@._idgen_missing_grant(column_default);
            IF missing.role IS NOT NULL THEN
                RETURN QUERY SELECT 'warning', column_default.object,
                    format('its default can only fail for role %I, which may insert', missing.role),
                    format('Run %s.', missing.cure);
            END IF;
        END IF;
        IF column_default.is_whole AND column_default.function = 'nanoid'
           AND nanoid_length * ln(nanoid_radix::float8) / ln(2::float8) <= ample_bits THEN
            RETURN QUERY SELECT * FROM @helpers@._idgen_clash_findings(
                column_default, nanoid_length, nanoid_radix);
        END IF;
        IF column_default.is_whole AND generator.layout IS NOT NULL THEN
            highest := @helpers@._idgen_highest(column_default, 9223372036854775807, false);
            IF highest >= lowest_new_id THEN
                RETURN QUERY SELECT * FROM @helpers@._idgen_column_value_findings(
                    column_default, generator, highest);
            END IF;
            IF column_default.is_unusual THEN
                RETURN QUERY
                SELECT * FROM @helpers@._idgen_key_findings(column_default, generator.layout);
            END IF;
        END IF;
        -- The portable edition has no counters and no named generators, and passes no `reached`.
        IF reached IS NOT NULL AND (
            column_default.function = 'range_next'
            OR column_default.function = 'snowflake_nextval' AND generator.layout IS NULL
            OR to_regclass('pg_catalog.pg_dist_partition') IS NOT NULL) THEN
            RETURN QUERY SELECT * FROM @helpers@._idgen_native_column_findings(
                column_default, generator, reached);
        END IF;
    END LOOP;

    IF no_shard_hint IS NOT NULL THEN
        RETURN QUERY SELECT 'warning', w.object,
            format('its default calls %s() through %I(), but idgen.shard_id is not set',
                   issuer, wrapper), no_shard_hint
        FROM @helpers@._idgen_wrapped_defaults() w WHERE issuer <> 'range_next';
    END IF;
END
$$;
