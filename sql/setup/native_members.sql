-- Saves the OIDs of our existing objects, whose privileges the script leaves unchanged, and the
-- hint for name_clashes.sql. We also take all relations in schema _idgen, since a counter's
-- sequence is not a member of the extension.
SELECT set_config('idgen_script.earlier_members', ARRAY(
           SELECT objid FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
           WHERE refclassid = e.tableoid AND extname = 'idgen' AND deptype = 'e'
           UNION
           SELECT oid FROM pg_class WHERE relnamespace = to_regnamespace('_idgen'))::text, true),
       set_config('idgen_script.own_schema_hint', 'Give idgen a schema of its own: '
                  'CREATE SCHEMA idgen; CREATE EXTENSION idgen SCHEMA idgen.', true);
