-- This may run as a superuser, in a schema where others have put functions, operators and
-- aggregates. So that none of theirs is ever picked, the schema leaves the search path before
-- anything is called, and each call to a function of ours has arguments of exactly its types.
SET LOCAL search_path = pg_catalog, pg_temp;

-- A session's settings must not change what is made. Only E'' strings hold a backslash in these
-- files, since the script has been parsed, under standard_conforming_strings, before it starts.
SELECT set_config('idgen_script.callers_settings', jsonb_object_agg(name, setting)::text, true)
FROM pg_settings WHERE name IN ('default_tablespace', 'default_table_access_method',
                                'transform_null_equals', 'array_nulls', 'quote_all_identifiers');
SET LOCAL default_tablespace = '';
SET LOCAL default_table_access_method = heap;
SET LOCAL transform_null_equals = off;
SET LOCAL array_nulls = on;
SET LOCAL quote_all_identifiers = off;
