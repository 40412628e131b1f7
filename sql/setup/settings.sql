-- The settings under which the script runs.
--
-- It may run as a superuser, in a schema where other roles have created functions, operators and
-- aggregates. So that no call resolves to one of those, we take the schema off the search_path
-- before calling anything, and pass each of our functions arguments of exactly its types.
SET LOCAL search_path = pg_catalog, pg_temp;

-- The session's settings must not affect the objects that we create, so we change them until
-- restore_settings.sql. It is too late to set standard_conforming_strings, since the script is
-- parsed before it starts. So in these files only E'' strings may contain a backslash.
SELECT set_config('idgen_script.callers_settings', jsonb_object_agg(name, setting)::text, true)
FROM pg_settings WHERE name IN ('default_tablespace', 'default_table_access_method',
                                'transform_null_equals', 'array_nulls', 'quote_all_identifiers');
SET LOCAL default_tablespace = '';
SET LOCAL default_table_access_method = heap;
SET LOCAL transform_null_equals = off;
SET LOCAL array_nulls = on;
SET LOCAL quote_all_identifiers = off;
