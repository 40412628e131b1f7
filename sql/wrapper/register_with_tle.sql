    DECLARE
        known constant text[] := ARRAY(
            SELECT version FROM pgtle.available_extension_versions() WHERE name = 'idgen');
        here constant int[] := string_to_array('@version@', '.');
        earlier text;
    BEGIN
        IF EXISTS (SELECT FROM unnest(known) AS v WHERE string_to_array(v, '.')::int[] > here) THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = 'pg_tle has a later release of idgen than this, which is @version@';
        ELSIF known = '{}' THEN
            PERFORM pgtle.install_extension(
                'idgen', '@version@', 'unique IDs (portable edition)', script);
        ELSIF '@version@' <> ALL (known) THEN
            PERFORM pgtle.install_extension_version_sql('idgen', '@version@', script);
            -- The install script also upgrades, so it is the update path from each known version.
            FOREACH earlier IN ARRAY known LOOP
                PERFORM pgtle.install_update_path('idgen', earlier, '@version@', script);
            END LOOP;
            PERFORM pgtle.set_default_version('idgen', '@version@');
        END IF;
    END;
