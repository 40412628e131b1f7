-- idgen @version@, the portable edition, as a trusted language extension.
--
-- Run this as a member of pgtle_admin, in a database that has pg_tle. Then CREATE EXTENSION idgen,
-- and SELECT idgen_set_shard(N).
SELECT pgtle.install_extension('idgen', '@version@', 'unique IDs (portable edition)', $idgen_script$
@script@

-- An extension's sequences are left out of dumps unless it asks. The shard is meant to be.
DO $$
DECLARE
    sequence regclass;
BEGIN
    FOR sequence IN
        SELECT oid FROM pg_class WHERE relnamespace = '_idgen'::regnamespace AND relkind = 'S'
    LOOP
        PERFORM pg_extension_config_dump(sequence, '');
    END LOOP;
END
$$;
$idgen_script$);
