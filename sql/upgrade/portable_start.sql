-- In an upgrade of the portable edition, renames the helpers that this run has not replaced yet.
-- end.sql drops them, so their arguments and results can change freely.
--
-- This comes after the files of the core, whose helpers are replaced in place so that applications'
-- calls go on. To change the arguments or the result of one of those, give it a new name.
DO $$
DECLARE
    helper regprocedure;
BEGIN
    IF current_setting('idgen_script.earlier_release') = '@version@' THEN
        RETURN;
    END IF;
    FOR helper IN
        SELECT oid FROM pg_proc
        WHERE oid = ANY (current_setting('idgen_script.earlier_members')::oid[])
          AND ctid = ANY (current_setting('idgen_script.earlier_rows')::tid[])
          AND starts_with(proname, '_idgen_') AND proname <> '_idgen_installed'
    LOOP
        EXECUTE format('ALTER ROUTINE %s RENAME TO _idgen_replaced_%s', helper, helper::oid);
    END LOOP;
END
$$;
