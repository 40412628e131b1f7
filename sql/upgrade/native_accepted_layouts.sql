-- Adds to the likely mistakes that this database accepts; see stored_layouts.sql.
CREATE OR REPLACE FUNCTION @helpers@._idgen_accept_layout(layout text) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_accept_layout';

-- Accepts those of each object that a restore creates. Every dump turns these two settings off.
CREATE OR REPLACE FUNCTION @helpers@._idgen_restore_layouts() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT (current_setting('check_function_bodies')::boolean
            OR current_setting('row_security')::boolean) THEN
        PERFORM @helpers@._idgen_accept_layout(layout)
        FROM pg_event_trigger_ddl_commands(), @helpers@._idgen_layouts_in(objid) AS layout;
    END IF;
END
$$;
