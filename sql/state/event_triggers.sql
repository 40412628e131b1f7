-- The event triggers. An update drops them first, and creates them here again.

-- Forbids renaming the extension's schema.
--
-- Our PL/pgSQL bodies contain the schema's name, and some run as a superuser. If the schema's owner
-- could rename it, they could create objects of their own under the old name.
CREATE OR REPLACE FUNCTION @helpers@._idgen_keep_schema() RETURNS event_trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF to_regnamespace('@extschema@')
       IS DISTINCT FROM (SELECT extnamespace FROM pg_extension WHERE extname = 'idgen') THEN
        RAISE feature_not_supported USING
            MESSAGE = 'cannot rename schema @extschema@, which holds extension idgen';
    END IF;
END
$$;

CREATE EVENT TRIGGER _idgen_keep_schema ON ddl_command_end WHEN TAG IN ('ALTER SCHEMA')
    EXECUTE FUNCTION @helpers@._idgen_keep_schema();
ALTER EVENT TRIGGER _idgen_keep_schema ENABLE ALWAYS;

CREATE EVENT TRIGGER _idgen_forget_dropped ON sql_drop
    EXECUTE FUNCTION @helpers@._idgen_forget_dropped();
ALTER EVENT TRIGGER _idgen_forget_dropped ENABLE ALWAYS;

CREATE EVENT TRIGGER _idgen_bind_counters ON ddl_command_start WHEN TAG IN ('DROP EXTENSION')
    EXECUTE FUNCTION @helpers@._idgen_bind_counters();
ALTER EVENT TRIGGER _idgen_bind_counters ENABLE ALWAYS;

CREATE EVENT TRIGGER _idgen_restore_kept_rows ON ddl_command_end WHEN TAG IN ('ALTER TABLE')
    EXECUTE FUNCTION @helpers@._idgen_restore_kept_rows();
ALTER EVENT TRIGGER _idgen_restore_kept_rows ENABLE ALWAYS;

CREATE EVENT TRIGGER _idgen_restore_comment ON ddl_command_end WHEN TAG IN ('COMMENT')
    EXECUTE FUNCTION @helpers@._idgen_restore_comment();
ALTER EVENT TRIGGER _idgen_restore_comment ENABLE ALWAYS;

CREATE EVENT TRIGGER _idgen_restore_layouts ON ddl_command_end WHEN TAG IN (
    'CREATE TABLE', 'ALTER TABLE', 'CREATE INDEX', 'CREATE VIEW', 'CREATE MATERIALIZED VIEW',
    'CREATE DOMAIN', 'CREATE FUNCTION', 'CREATE PROCEDURE')
    EXECUTE FUNCTION @helpers@._idgen_restore_layouts();
ALTER EVENT TRIGGER _idgen_restore_layouts ENABLE ALWAYS;

CREATE EVENT TRIGGER _idgen_distribute_grants ON ddl_command_end WHEN TAG IN ('GRANT')
    EXECUTE FUNCTION @helpers@._idgen_distribute_grants();
