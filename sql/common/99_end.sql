-- The caller's transaction goes on, perhaps with a migration, and gets its own settings back.
SELECT set_config(key, value, true)
FROM jsonb_each_text(current_setting('idgen_script.callers_settings')::jsonb);
