-- Drops the internal functions that only an earlier release had, which are those whose rows this
-- run has not written anew. A dump of this edition includes the functions' definitions, so they
-- need no stubs.
DO $$
DECLARE
    -- In one statement, since one may depend on another.
    statement constant text := (
        SELECT 'DROP ROUTINE ' || string_agg(oid::regprocedure::text, ', ') FROM pg_proc
        WHERE oid = ANY (current_setting('idgen_script.earlier_members')::oid[])
          AND ctid = ANY (current_setting('idgen_script.earlier_rows')::tid[])
          AND starts_with(proname, '_idgen_') AND proname <> '_idgen_installed');
BEGIN
    IF statement IS NOT NULL THEN
        EXECUTE statement;
    END IF;
END
$$;
