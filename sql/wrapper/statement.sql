--
-- Do not edit it. Tools take some characters for placeholders, so below they are spelt out, as
-- @question@, @colon@ and @dollar@. The last part of this file puts them back.
DO $idgen_frame$
DECLARE
    script pg_catalog.text := $idgen_script$
@script@
$idgen_script$;
    home pg_catalog.text := pg_catalog.current_schema();
    setting pg_catalog.text;
    before pg_catalog.jsonb := '{}';
BEGIN
    -- SET LOCAL lasts until the caller's transaction ends, so save the settings to restore them.
    FOREACH setting IN ARRAY '{search_path, role, check_function_bodies}'::pg_catalog.text[] LOOP
        before := pg_catalog.jsonb_set(before, ARRAY[setting],
                                       pg_catalog.to_jsonb(pg_catalog.current_setting(setting)));
    END LOOP;
    SET LOCAL search_path = pg_catalog, pg_temp;
    SET LOCAL check_function_bodies = off;

    script := replace(script, chr(13), '');
    IF encode(sha256(convert_to(script, 'UTF8')), 'hex')
       <> '@checksum@' THEN
        RAISE data_corrupted USING
            MESSAGE = 'the text of idgen''s script was changed on its way to the server',
            HINT = 'Send the file as it is, with no formatter, template or parameters.';
    END IF;
    script := replace(script, '@question@', chr(63));
    script := replace(script, '@colon@', chr(58));
    script := replace(script, '@dollar@', chr(36));

@action@

    FOR setting IN SELECT jsonb_object_keys(before) LOOP
        PERFORM pg_catalog.set_config(
            setting, pg_catalog.jsonb_extract_path_text(before, setting), true);
    END LOOP;
END
$idgen_frame$;
