-- The parts of idgen_catch_up() that both editions have.
--
-- Each step returns a row for what it has advanced, and one with a `problem` for each object that
-- it could not catch up with. An advance is not undone by the error that those then cause.

-- Returns the generator of each column with a snowflake default, and the value to advance it past.
CREATE OR REPLACE FUNCTION @helpers@._idgen_generator_targets() RETURNS TABLE (
    layout text, sequence regclass, ceiling bigint, highest bigint, object text, problem text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    column_default record;
    generator record;
    advance_limit bigint;
BEGIN
    FOR column_default IN SELECT * FROM @helpers@._idgen_defaults() WHERE is_whole LOOP
        generator := @helpers@._idgen_generator_of(column_default);
        CONTINUE WHEN generator.layout IS NULL
                   OR @helpers@._idgen_argument_problem(column_default, generator) IS NOT NULL;
        layout := (@extschema@.snowflake_layout(generator.layout)).spec;
        sequence := column_default.sequence;
        object := column_default.object;
        problem := NULL;
        ceiling := coalesce(@helpers@._idgen_ceiling_for(column_default, layout), 0);
        advance_limit := greatest(@helpers@._idgen_advance_limit(layout), ceiling);
        BEGIN
            IF NOT has_sequence_privilege(@helpers@._idgen_owner_of(column_default.relation),
                                          sequence::oid, 'USAGE, UPDATE') THEN
                RAISE insufficient_privilege USING MESSAGE = 'its owner may not use its generator';
            END IF;
            highest := @helpers@._idgen_highest(column_default, 9223372036854775807, true);
            IF highest > advance_limit THEN
                problem := format('it holds %s, which is over a day ahead. If that is in the '
                                  'default''s layout, set the clock or change that row''s ID, '
                                  'since it could be issued again', highest);
                highest := @helpers@._idgen_highest(column_default, advance_limit, true);
            END IF;
        EXCEPTION WHEN insufficient_privilege THEN
            highest := NULL;
            problem := 'it was not read: ' || SQLERRM;
        END;
        RETURN NEXT;
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION @helpers@._idgen_owner_of(relation oid) RETURNS oid
    LANGUAGE sql STABLE
RETURN (SELECT relowner FROM pg_class WHERE oid = relation);

-- Advances each generator past the values in its columns.
CREATE OR REPLACE FUNCTION @helpers@._idgen_catch_up_generators(dry_run boolean)
    RETURNS TABLE (object text, was bigint, advanced_to bigint, problem text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    target record;
BEGIN
    RETURN QUERY
    SELECT column_name, NULL::bigint, NULL::bigint, u.problem FROM @helpers@._idgen_untracked() u;
    FOR target IN
        SELECT t.layout, t.sequence, min(ceiling) AS ceiling, max(highest) AS highest,
               jsonb_object_agg(t.object, t.problem) FILTER (WHERE t.problem <> '') AS problems
        FROM @helpers@._idgen_generator_targets() t GROUP BY 1, 2 ORDER BY 2 NULLS FIRST, 1
    LOOP
        RETURN QUERY
        SELECT key, NULL::bigint, NULL::bigint, value FROM jsonb_each_text(target.problems);
        CONTINUE WHEN coalesce(target.highest, -1) < 0;
        -- Advance even to a value below the ceiling, since the last ID issued may be lower still.
        IF NOT dry_run AND target.sequence IS NULL THEN
            PERFORM @helpers@._idgen_advance_layout(target.layout, target.highest);
        ELSIF NOT dry_run THEN
            PERFORM @extschema@.snowflake_advance(target.highest, target.sequence);
        END IF;
        RETURN QUERY
        SELECT coalesce(target.sequence::text, @helpers@._idgen_layout_label(target.layout)),
               target.ceiling, target.highest, NULL::text
        WHERE target.highest > target.ceiling;
    END LOOP;
END
$$;

-- Returns the advances among `steps`, which is an array of the rows above. Fails if there is a
-- problem with an object that the caller has not named as handled.
CREATE OR REPLACE FUNCTION @helpers@._idgen_caught_up(dry_run boolean, steps jsonb)
    RETURNS TABLE (object text, was bigint, advanced_to bigint)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    handled constant text[] :=
        coalesce(nullif(current_setting('idgen_script.handled', true), ''), '{}');
    objects text[];
    problems text;
BEGIN
    SELECT array_agg(DISTINCT s.object ORDER BY s.object),
           string_agg(format('%s: %s.', s.object, problem), E'\n' ORDER BY s.object, problem)
               FILTER (WHERE s.object <> ALL (handled))
    INTO objects, problems
    FROM jsonb_to_recordset(steps) AS s (object text COLLATE "C", problem text COLLATE "C")
    WHERE problem IS NOT NULL;
    IF problems IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = CASE WHEN dry_run THEN 'idgen_catch_up() would not catch up with everything'
                ELSE 'idgen_catch_up() has advanced all that it can, but not everything' END,
            DETAIL = problems,
            HINT = format('Deal with each of those, and then run '
                          'SELECT * FROM %s.idgen_catch_up(%s, handled => %L).',
                          '@extschema@', dry_run::text, objects);
    END IF;
    RETURN QUERY
    SELECT s.object, s.was, s.advanced_to
    FROM jsonb_to_recordset(steps) AS s (object text, was bigint, advanced_to bigint, problem text)
    WHERE problem IS NULL;
END
$$;

-- This runs as its caller, so that the grant on the form without `handled` decides for both.
CREATE OR REPLACE FUNCTION @extschema@.idgen_catch_up(dry_run boolean, handled text[])
    RETURNS TABLE (object text, was bigint, advanced_to bigint)
    LANGUAGE plpgsql VOLATILE STRICT ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM set_config('idgen_script.handled', array_remove(handled, NULL)::text, true);
    RETURN QUERY SELECT * FROM @extschema@.idgen_catch_up(dry_run);
    PERFORM set_config('idgen_script.handled', '', true);
END
$$;
