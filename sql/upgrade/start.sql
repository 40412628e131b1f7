-- Begins every update of the native edition, by getting the old release's helpers out of the way.
--
-- Public functions and views depend on some of them until they are replaced. So we only rename them
-- here, and end.sql drops them. A helper's arguments and result can then change freely.
DO $$
DECLARE
    members constant oid[] := current_setting('idgen_script.earlier_members');
    statement text;
BEGIN
    -- These would call their old helpers while this script runs.
    FOR statement IN
        SELECT format('DROP EVENT TRIGGER %I', evtname) FROM pg_event_trigger
        WHERE oid = ANY (members)
    LOOP
        EXECUTE statement;
    END LOOP;
    FOR statement IN
        -- A helper that a trigger or an operator class uses is replaced in place. Users' tables
        -- depend on the operator class, and dropping a trigger would lock its table.
        SELECT CASE WHEN prorettype = 'trigger'::regtype OR oid IN (SELECT amproc FROM pg_amproc)
            THEN format('ALTER ROUTINE %s SET SCHEMA @helpers@', oid::regprocedure)
            ELSE format('ALTER ROUTINE %s RENAME TO _idgen_replaced_%s', oid::regprocedure, oid) END
        FROM pg_proc WHERE oid = ANY (members) AND proname ~ '^_idgen_(?!serve$|exchange$)'
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
