-- changed_results.sql reads this.
SELECT set_config('idgen_script.has_old_results', 'true', true);

-- Removes what 0.2.0 and 0.3.0 kept in the extension's schema in order to restore a dump of 0.1.0.
DO $$
DECLARE
    members constant oid[] := current_setting('idgen_script.earlier_members');
    views constant regclass[] := ARRAY(
        SELECT oid FROM pg_class
        WHERE oid = ANY (members) AND relkind = 'v' AND starts_with(relname, '_idgen_'));
BEGIN
    IF views <> '{}' THEN
        -- Some of the old helpers take rows of these views.
        EXECUTE (
            SELECT 'DROP FUNCTION ' || string_agg(oid::regprocedure::text, ', ') FROM pg_proc
            WHERE oid = ANY (members)
              AND proargtypes[0] IN (SELECT reltype FROM pg_class WHERE oid = ANY (views)));
        EXECUTE 'DROP VIEW ' || array_to_string(views, ', ');
        DROP FUNCTION @helpers@._idgen_restore_old_row();
    END IF;
    -- Such a restore moved the ceiling to the name that it had in 0.1.0.
    IF to_regclass('@extschema@._idgen_ceiling') = ANY (members) THEN
        ALTER SEQUENCE @extschema@._idgen_ceiling SET SCHEMA _idgen;
        ALTER SEQUENCE _idgen._idgen_ceiling RENAME TO ceiling;
        REVOKE UPDATE ON SEQUENCE _idgen.ceiling FROM pg_database_owner;
        COMMENT ON EXTENSION idgen IS NULL;
    END IF;
END
$$;
