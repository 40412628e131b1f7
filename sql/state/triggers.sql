-- The triggers and event triggers. This file runs after those that define their functions, where
-- the purpose of each is described.

DO $$
DECLARE
    table_name text;
BEGIN
    FOREACH table_name IN ARRAY '{generators,counters,ledger,leases}'::text[] LOOP
        EXECUTE format('CREATE TRIGGER ignore_replicated
                        BEFORE INSERT OR UPDATE OR DELETE ON _idgen.%I FOR EACH ROW
                        EXECUTE FUNCTION %s._idgen_ignore_replicated()',
                       table_name, '@extschema@');
        EXECUTE format('ALTER TABLE _idgen.%I ENABLE REPLICA TRIGGER ignore_replicated',
                       table_name);
    END LOOP;
END
$$;

CREATE TRIGGER _idgen_counter_added AFTER INSERT ON _idgen.counters
    FOR EACH ROW EXECUTE FUNCTION @extschema@._idgen_counter_added();

CREATE TRIGGER restore_row BEFORE INSERT ON _idgen.dump
    FOR EACH ROW EXECUTE FUNCTION @extschema@._idgen_restore_row();
ALTER TABLE _idgen.dump ENABLE ALWAYS TRIGGER restore_row;

-- See compat/dumps_of_0_1_0.sql.
DO $$
DECLARE
    view_name text;
    kind text;
BEGIN
    FOR view_name, kind IN VALUES ('_idgen_generators', 'generator'), ('_idgen_leases', 'lease'),
                                  ('_idgen_counters', 'counter'), ('_idgen_ledger', 'claim')
    LOOP
        EXECUTE format('
            ALTER VIEW %1$s.%2$I ALTER was_replica SET DEFAULT %1$s._idgen_leave_replica_role();
            CREATE TRIGGER restore_start BEFORE INSERT ON %1$s.%2$I
                EXECUTE FUNCTION %1$s._idgen_restore_old_row();
            CREATE TRIGGER restore_row INSTEAD OF INSERT ON %1$s.%2$I
                FOR EACH ROW EXECUTE FUNCTION %1$s._idgen_restore_old_row(%3$L)',
            '@extschema@', view_name, kind);
    END LOOP;
END
$$;

CREATE EVENT TRIGGER _idgen_keep_schema ON ddl_command_end WHEN TAG IN ('ALTER SCHEMA')
    EXECUTE FUNCTION @extschema@._idgen_keep_schema();
ALTER EVENT TRIGGER _idgen_keep_schema ENABLE ALWAYS;

CREATE EVENT TRIGGER _idgen_forget_dropped ON sql_drop
    EXECUTE FUNCTION @extschema@._idgen_forget_dropped();
ALTER EVENT TRIGGER _idgen_forget_dropped ENABLE ALWAYS;

CREATE EVENT TRIGGER _idgen_bind_counters ON ddl_command_start WHEN TAG IN ('DROP EXTENSION')
    EXECUTE FUNCTION @extschema@._idgen_bind_counters();
ALTER EVENT TRIGGER _idgen_bind_counters ENABLE ALWAYS;

CREATE EVENT TRIGGER _idgen_restore_kept_rows ON ddl_command_end WHEN TAG IN ('ALTER TABLE')
    EXECUTE FUNCTION @extschema@._idgen_restore_kept_rows();
ALTER EVENT TRIGGER _idgen_restore_kept_rows ENABLE ALWAYS;

CREATE EVENT TRIGGER _idgen_restore_comment ON ddl_command_end WHEN TAG IN ('COMMENT')
    EXECUTE FUNCTION @extschema@._idgen_restore_comment();
ALTER EVENT TRIGGER _idgen_restore_comment ENABLE ALWAYS;

CREATE EVENT TRIGGER _idgen_distribute_grants ON ddl_command_end WHEN TAG IN ('GRANT')
    EXECUTE FUNCTION @extschema@._idgen_distribute_grants();
