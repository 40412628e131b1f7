-- The triggers on our tables. The file that defines each function says what it is for.

DO $$
DECLARE
    table_name text;
BEGIN
    FOREACH table_name IN ARRAY '{generators,counters,ledger,leases}'::text[] LOOP
        EXECUTE format('CREATE TRIGGER ignore_replicated
                        BEFORE INSERT OR UPDATE OR DELETE ON _idgen.%I FOR EACH ROW
                        EXECUTE FUNCTION %s._idgen_ignore_replicated()',
                       table_name, '@helpers@');
        EXECUTE format('ALTER TABLE _idgen.%I ENABLE REPLICA TRIGGER ignore_replicated',
                       table_name);
    END LOOP;
END
$$;

CREATE TRIGGER _idgen_counter_added AFTER INSERT ON _idgen.counters
    FOR EACH ROW EXECUTE FUNCTION @helpers@._idgen_counter_added();

CREATE TRIGGER restore_row BEFORE INSERT ON _idgen.dump
    FOR EACH ROW EXECUTE FUNCTION @helpers@._idgen_restore_row();
ALTER TABLE _idgen.dump ENABLE ALWAYS TRIGGER restore_row;
