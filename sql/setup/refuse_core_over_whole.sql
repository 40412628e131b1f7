-- The core would drop the helpers that the rest of the edition needs.
DO $$
BEGIN
    IF to_regprocedure('@extschema@.idgen_check()')
       = ANY (current_setting('idgen_script.earlier_members')::oid[]) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'this database has the whole portable edition of idgen, and this is its core',
            HINT = 'Run idgen-portable.sql.';
    END IF;
END
$$;
