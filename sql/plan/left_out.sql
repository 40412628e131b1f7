-- Decides which keys a plan must leave out, and which snowflake_adopt() must refuse. Each reason is
-- one or two sentences that end with the way to go on.

-- Returns the reasons why a key cannot take snowflakes, even once its columns are wide.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_adoption_blockers(
    key pg_attribute, holders pg_attribute[], layout text)
    RETURNS SETOF text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old record := @helpers@._idgen_plan_source(key);
    new_layout constant text := coalesce(old.layout, layout, 'idgen');
    next_id constant numeric := @extschema@.snowflake_min(clock_timestamp(), new_layout);
    highest numeric;
BEGIN
    IF old.source = 'other' AND layout IS NULL THEN
        RETURN NEXT 'Its default is a function that idgen does not know. If that makes snowflakes, '
                    'pass their layout, such as instagram, and the key goes on above them.';
        RETURN;
    END IF;
    -- Read the highest value only if the primary key's index gives it. For other keys,
    -- _idgen_plan_check_above() checks it.
    IF old.source <> 'ours'
       AND (@helpers@._idgen_type_limit(key.atttypid, key.atttypmod) < next_id) IS NOT TRUE THEN
        IF has_column_privilege(key.attrelid, key.attnum, 'SELECT')
           AND NOT row_security_active(key.attrelid) AND EXISTS (
            SELECT FROM pg_constraint
            WHERE conrelid = key.attrelid AND contype = 'p' AND conkey[1] = key.attnum)
        THEN
            EXECUTE format('SELECT max(%I) FROM %s', key.attname, key.attrelid::regclass)
            INTO highest;
        END IF;
        IF highest > @extschema@.snowflake_min(clock_timestamp() + interval '5 s', new_layout) THEN
            RETURN NEXT format('It has reached %s, which is above the next snowflake. Choose a '
                               'layout whose IDs are higher today.', highest);
        END IF;
    END IF;
    RETURN QUERY SELECT format('The next snowflake does not fit %s. %s', obstacle, cure)
                 FROM @helpers@._idgen_obstacles(holders, next_id);

    IF to_regnamespace('timescaledb_information') IS NOT NULL THEN
        RETURN QUERY
        SELECT format('The chunks of %1$s would each hold under a minute of snowflakes. First run '
                      'SELECT set_chunk_time_interval(%1$L, %2$s), which makes it a day.',
                      attrelid::regclass, per_day)
        FROM unnest(holders) JOIN timescaledb_information.dimensions ON column_name = attname
          AND format('%I.%I', hypertable_schema, hypertable_name) = attrelid::regclass::text,
        round(@extschema@.snowflake_min(clock_timestamp() + interval '1 day', new_layout) - next_id)
            AS per_day
        WHERE integer_interval < per_day / 1440;
    END IF;
END
$$;

-- Returns a reason for each narrow column that has a domain. A wide type would take the domain's
-- rules away, so the reason has the statement that gives them to the column itself.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_domain_blockers(columns pg_attribute[])
    RETURNS SETOF text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT format('%1$s.%2$I would lose the rules of its domain, %3$s. Give them to the column '
                  'first, and drop any view on it meanwhile: '
                  'ALTER TABLE %1$s ALTER %2$I TYPE %4$s;',
                  attrelid::regclass, attname, t.oid::regtype, concat(
        format_type(base.type, base.modifier),
        CASE WHEN NOT atthasdef
             THEN alter_it || 'SET DEFAULT ' || pg_get_expr(typdefaultbin, 0) END,
        (WITH RECURSIVE domains AS (
             SELECT t.oid, t.typbasetype, t.typnotnull
             UNION ALL
             SELECT d.oid, d.typbasetype, d.typnotnull
             FROM domains JOIN pg_type d ON d.oid = domains.typbasetype)
         SELECT concat(
             CASE WHEN bool_or(domains.typnotnull) THEN alter_it || 'SET NOT NULL' END,
             string_agg(', ADD ' || regexp_replace(
                 pg_get_constraintdef(c.oid), E'\\mVALUE\\M',
                 replace(quote_ident(attname), E'\\', E'\\\\'), 'g'), '' ORDER BY c.oid))
         FROM domains LEFT JOIN pg_constraint c ON contypid = domains.oid AND contype = 'c')))
    FROM unnest(columns) JOIN pg_type t ON t.oid = atttypid AND typtype = 'd' AND attinhcount = 0,
         format(', ALTER %I ', attname) AS alter_it,
         @helpers@._idgen_base_type(t.oid, atttypmod) AS base;
END
$$;

-- Returns all the reasons to leave any of `keys` out. `adopts` is false if the plan only widens,
-- and `by_routines` is the result of _idgen_plan_routine_blockers().
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_key_blockers(
    keys pg_attribute[], layout text, online boolean, adopts boolean, by_routines jsonb)
    RETURNS SETOF text
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key pg_attribute;
    is_narrow boolean;
    own pg_attribute[];
    holders pg_attribute[] := '{}';
    columns pg_attribute[];
    dropped oid[] := '{}';
BEGIN
    FOREACH key IN ARRAY keys LOOP
        is_narrow := @helpers@._idgen_type_limit(key.atttypid, key.atttypmod) IS NOT NULL;
        IF @helpers@._idgen_is_distributed(key.attrelid) AND (
            is_narrow OR adopts AND key.attidentity <> ''
            OR adopts AND @helpers@._idgen_is_distribution_column(key)
               AND (@helpers@._idgen_plan_source(key)).source <> 'ours') THEN
            RETURN NEXT 'Citus cannot widen a key, drop an identity, or alter a distribution '
                        'column. ' || @helpers@._idgen_citus_copy_hint(key.attrelid::regclass);
            RETURN;
        END IF;
        own := @helpers@._idgen_plan_holders(ARRAY[key]);
        holders := holders || own;
        IF adopts THEN
            RETURN QUERY SELECT * FROM @helpers@._idgen_plan_adoption_blockers(key, own, layout);
        END IF;
        IF adopts OR online AND is_narrow AND key.attidentity <> '' THEN
            dropped := dropped || ARRAY(
                SELECT sequence::oid FROM @helpers@._idgen_plan_old_sequence(key)
                WHERE is_private OR adopts AND is_own AND NOT EXISTS (
                    -- A default that calls currval() does not keep the sequence in use.
                    SELECT FROM pg_depend
                    JOIN pg_attrdef d ON (d.tableoid, d.oid) = (classid, objid)
                    WHERE (refclassid, refobjid) = ('pg_class'::regclass, sequence)
                      AND (adrelid, adnum) <> (key.attrelid, key.attnum)
                      AND pg_get_expr(adbin, adrelid) ~ 'nextval'));
        END IF;
    END LOOP;
    columns := @helpers@._idgen_plan_narrow(holders);

    RETURN QUERY
    SELECT format('Its sequence would be dropped, and the %s uses it. Give that a sequence of '
                  'its own, or use RETURNING.', pg_describe_object(classid, objid, objsubid))
    FROM pg_depend LEFT JOIN pg_attrdef d ON (d.tableoid, d.oid) = (classid, objid)
    WHERE refclassid = 'pg_class'::regclass AND refobjid = ANY (dropped) AND deptype = 'n'
      AND NOT EXISTS (SELECT FROM unnest(holders) WHERE (attrelid, attnum) = (adrelid, adnum)
                        AND pg_get_expr(adbin, adrelid) ~ 'nextval')
    UNION
    SELECT jsonb_array_elements_text(by_routines -> change) FROM (
        SELECT 'reorder ' || unnest(@helpers@._idgen_plan_reordered(columns, online))
        UNION ALL
        SELECT concat_ws(' ', 'widen', attrelid, lower(attname)) FROM unnest(columns)
        UNION ALL
        SELECT concat_ws(' ', 'adopt', attrelid, lower(attname)) FROM unnest(holders) WHERE adopts
        UNION ALL
        SELECT 'drop ' || unnest(dropped) WHERE adopts) AS changes (change)
    WHERE by_routines IS NOT NULL
    UNION
    SELECT format('%1$s is a TimescaleDB hypertable, which a plan cannot widen. First run ALTER '
                  'TABLE %1$s ALTER %2$I TYPE bigint.', attrelid::regclass, attname)
    FROM unnest(columns) WHERE @helpers@._idgen_plan_is_hypertable(attrelid)
    UNION
    SELECT format('%s.%I is a distribution column, which Citus cannot widen. %s',
                  attrelid::regclass, attname, @helpers@._idgen_citus_copy_hint(attrelid::regclass))
    FROM unnest(columns) AS col WHERE @helpers@._idgen_is_distribution_column(col)
    UNION
    SELECT * FROM @helpers@._idgen_plan_blockers(columns, online)
    UNION
    SELECT * FROM @helpers@._idgen_plan_hazards(columns, online, adopts)
    ORDER BY 1;
    RETURN QUERY SELECT DISTINCT * FROM @helpers@._idgen_plan_domain_blockers(columns) ORDER BY 1;
END
$$;

-- Returns each of `keys`, with the reasons to leave it out, which are NULL if there are none.
CREATE OR REPLACE FUNCTION @helpers@._idgen_plan_verdicts(
    keys pg_attribute[], layout text, online boolean, adopts boolean)
    RETURNS TABLE (key pg_attribute, reasons text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    by_routines constant jsonb := @helpers@._idgen_plan_routine_blockers();
    batch pg_attribute[];
    is_clear boolean;
BEGIN
    -- Most keys have no blocker, and it is much quicker to show that for many keys at once.
    FOR start IN 1 .. cardinality(keys) BY 32 LOOP
        batch := keys[start : start + 31];
        is_clear := NOT EXISTS (SELECT FROM @helpers@._idgen_plan_key_blockers(
            batch, layout, online, adopts, by_routines));
        RETURN QUERY SELECT k, (
            SELECT string_agg(reason, ' ') FROM @helpers@._idgen_plan_key_blockers(
                ARRAY[k], layout, online, adopts, by_routines) AS reason
            WHERE NOT is_clear)
        FROM unnest(batch) AS k;
    END LOOP;
END
$$;
