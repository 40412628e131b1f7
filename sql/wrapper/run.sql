    <<run>>
    DECLARE
        -- We look for two of idgen's relations, and two of its functions, in case one was dropped.
        owner oid := (SELECT min(nspowner) FROM pg_namespace n JOIN pg_class ON relnamespace = n.oid
                      WHERE nspname = '_idgen' AND relname IN ('tick_idgen', 'turn'));
        detail text;
        hint text;
        installed record;
    BEGIN
        IF EXISTS (SELECT FROM pg_extension, pg_proc
                   WHERE extname = 'idgen' AND proname = '_idgen_serve' AND probin IS NOT NULL
                     AND string_to_array(extversion, '.')::int[]
                         >= string_to_array('@version@', '.')::int[]) THEN
            RAISE NOTICE 'this database has the native edition of idgen, so nothing is changed';
            EXIT run;
        END IF;
        IF to_regnamespace('pgtle') IS NOT NULL AND EXISTS (
            SELECT FROM pg_extension e JOIN pg_depend ON refobjid = e.oid
            WHERE extname = 'idgen' AND objid = to_regclass('_idgen.tick_idgen')) THEN
            RAISE duplicate_object USING
                MESSAGE = 'this database has idgen as an extension of pg_tle',
                HINT = 'Run idgen-tle.sql and ALTER EXTENSION idgen UPDATE, or DROP EXTENSION.';
        END IF;
        -- If idgen is installed, run the script in the schema of its functions, and as their owner.
        -- Any role could create functions of these names, so their owner must own idgen's state. If
        -- the state is gone, we accept only the current user or the database's owner.
        SELECT nspname, proowner INTO installed
        FROM pg_proc JOIN pg_namespace n ON n.oid = pronamespace
        WHERE proname IN ('_idgen_installed', '_idgen_presets') AND (
            proowner = owner OR owner IS NULL AND (
                pg_get_userbyid(proowner) = current_user
                OR proowner = (SELECT datdba FROM pg_database WHERE datname = current_database())))
        ORDER BY nspname LIMIT 1;
        home := coalesce(installed.nspname, home);
        owner := coalesce(installed.proowner, owner);
        IF pg_get_userbyid(owner) <> current_user THEN
            PERFORM set_config('role', pg_get_userbyid(owner), true);
        END IF;
        IF home IS NULL THEN
            RAISE invalid_schema_name USING
                MESSAGE = 'idgen needs a schema, and none on the search_path exists',
                HINT = 'Create one, and put it first on the search_path.';
        ELSIF home ~ E'["$''\\\\]' THEN
            RAISE invalid_schema_name USING
                MESSAGE = 'idgen needs a schema whose name has no quote, dollar sign or backslash',
                HINT = 'Put one first on the search_path.';
        END IF;
        EXECUTE replace(script, '@extschema@', quote_ident(home));
    EXCEPTION WHEN OTHERS THEN
        -- Raise the error again without its context, which would be the whole script.
        GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
        RAISE USING ERRCODE = SQLSTATE, MESSAGE = SQLERRM, DETAIL = detail, HINT = hint;
    END;
