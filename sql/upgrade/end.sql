-- Drops the old release's helpers, which start.sql or portable_start.sql has renamed.
DO $$
BEGIN
    -- In one statement, since one may depend on another.
    EXECUTE coalesce((
        SELECT 'DROP ROUTINE ' || string_agg(oid::regprocedure::text, ', ') FROM pg_proc
        WHERE oid = ANY (current_setting('idgen_script.earlier_members')::oid[])
          AND starts_with(proname, '_idgen_replaced_')), '');
END
$$;
