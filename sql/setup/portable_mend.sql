-- Mends what running the other files again does not.

-- A restore without privileges, or under default privileges, has opened every function to others.
DO $$
DECLARE
    careless constant oid[] := ARRAY(SELECT @helpers@._idgen_careless_grantees());
    roles constant text := (
        SELECT string_agg(CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END, ', ')
        FROM unnest(careless) AS role);
    function regprocedure;
    granted_to text;
BEGIN
    IF roles IS NULL THEN
        RETURN;
    END IF;
    FOR function, granted_to IN
        SELECT f.oid, value ->> 'granted_to'
        FROM jsonb_each(@helpers@._idgen_installed())
        JOIN @helpers@._idgen_schema_functions() AS f ON signature = key
        WHERE value ->> 'granted_to' IS DISTINCT FROM 'PUBLIC'
    LOOP
        EXECUTE format('REVOKE ALL ON ROUTINE %s FROM %s', function, roles);
        IF granted_to IS NOT NULL AND 0 = ANY (careless) THEN
            EXECUTE format('GRANT EXECUTE ON ROUTINE %s TO %s', function, granted_to);
        END IF;
    END LOOP;
    RAISE WARNING 'idgen''s restricted functions were open to %, and no longer are', roles
        USING HINT = 'Grant those that a role needs by their names.';
END
$$;

-- A generator that has lost one of its sequences goes on above the rows, and above the lead that a
-- burst can have left.
DO $$
DECLARE
    lead constant text := coalesce(current_setting('idgen.max_clock_lead', true), '');
    missed text;
BEGIN
    IF NOT current_setting('idgen_script.has_lost_sequences')::boolean THEN
        RETURN;
    END IF;
    PERFORM @helpers@._idgen_move_to(g, @helpers@._idgen_now_ms() + 1001, 'advance'::text)
    FROM @helpers@._idgen_each_generator() AS g;
    IF to_regprocedure('@extschema@.idgen_catch_up(boolean)') IS NULL THEN
        RAISE WARNING 'idgen had lost sequences, so its generators go on a second above the clock'
            USING HINT = 'For an ID that is dated later still, call snowflake_advance_as().';
    ELSE
        -- The rows may be any distance ahead of the clock.
        PERFORM set_config('idgen.max_clock_lead', '-1', true);
        missed := (SELECT string_agg(DISTINCT object, ', ')
                   FROM @helpers@._idgen_catch_up_generators(false) WHERE problem IS NOT NULL);
        PERFORM set_config('idgen.max_clock_lead', lead, true);
        RAISE WARNING 'idgen had lost sequences, so its generators go on a second above the clock'
            USING DETAIL = coalesce(
                'It could not catch up with ' || missed || '.',
                'It has also caught up with every column that has a snowflake default.'),
            HINT = 'For an ID that is dated later still and is kept elsewhere, call '
                   'snowflake_advance_as().';
    END IF;
END
$$;
