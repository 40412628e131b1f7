-- pg_dump omits an extension's sequences unless they are registered with
-- pg_extension_config_dump(). The shard number is not registered, since it must not be dumped.
DO $$
DECLARE
    sequence regclass;
BEGIN
    -- One statement cannot update the extension's row twice.
    FOR sequence IN
        SELECT oid FROM pg_class WHERE relnamespace = '_idgen'::regnamespace AND relkind = 'S'
    LOOP
        PERFORM pg_extension_config_dump(sequence, '');
    END LOOP;
END
$$;
