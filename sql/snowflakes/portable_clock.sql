-- The portable edition's clock rule, which limits how far ahead of the clock an ID may be dated.

-- Returns idgen.max_clock_lead and idgen.max_clock_wait in milliseconds. Any role can SET a name
-- that no library defines, so we honour the lead only in sessions of the database's owner.
CREATE OR REPLACE FUNCTION @helpers@._idgen_clock_rule(OUT lead_ms numeric, OUT wait_ms numeric)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    lead text := nullif(current_setting('idgen.max_clock_lead', true), '');
    wait constant text := nullif(current_setting('idgen.max_clock_wait', true), '');
BEGIN
    IF NOT pg_has_role(session_user, 'pg_database_owner', 'MEMBER') THEN
        lead := NULL;
    END IF;
    -- A bare number is milliseconds.
    lead_ms := CASE WHEN lead IS NULL THEN 1000 WHEN lead = '-1' THEN 'infinity'
                    WHEN lead ~ '^[0-9]+$' THEN lead::numeric
                    ELSE extract(epoch FROM lead::interval) * 1000 END;
    wait_ms := CASE WHEN wait IS NULL THEN 2000 WHEN wait ~ '^[0-9]+$' THEN wait::numeric
                    ELSE extract(epoch FROM wait::interval) * 1000 END;
END
$$;

-- Sleeps until an ID dated `at_ms` may be issued. Fails if that would exceed idgen.max_clock_wait.
CREATE OR REPLACE FUNCTION @helpers@._idgen_wait_until(at_ms bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    rule record := @helpers@._idgen_clock_rule();
    behind_ms numeric;
BEGIN
    LOOP
        behind_ms := at_ms - @helpers@._idgen_now_ms();
        EXIT WHEN behind_ms <= rule.lead_ms;
        IF behind_ms - rule.lead_ms > rule.wait_ms THEN
            RAISE system_error USING
                MESSAGE = format('the clock is %s s behind the last snowflake',
                                 round(behind_ms / 1000, 1)),
                HINT = 'If the clock is wrong, set it. Otherwise wait, or set idgen.max_clock_lead '
                       'to -1 to go on from the last ID. Only if the clock once leapt ahead, '
                       'see snowflake_rewind(), after which IDs can repeat.';
        END IF;
        -- Sleep at most 100 ms at a time, so that the wait ends soon if the clock is corrected.
        PERFORM pg_sleep(least(behind_ms - rule.lead_ms, 100) / 1000);
        rule.wait_ms := rule.wait_ms - least(behind_ms - rule.lead_ms, 100);
    END LOOP;
END
$$;
