-- Every object of the portable edition in full, for comparing two ways to install it. It takes the
-- functions from the edition's own record, and so needs that on the search_path.
SELECT concat_ws(E'\n', pg_get_functiondef(oid), proacl, obj_description(oid, 'pg_proc')) COLLATE "C"
FROM pg_proc
WHERE starts_with(proname, '_idgen_')
   OR proname IN (SELECT split_part(jsonb_object_keys(_idgen_installed()), '(', 1))
      AND pronamespace <> 'pg_catalog'::regnamespace
UNION ALL
SELECT concat_ws(' ', relname, relkind, relacl, pg_get_viewdef(c.oid),
    ARRAY(SELECT attname || ' ' || format_type(atttypid, atttypmod) FROM pg_attribute
          WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
    (SELECT (seqstart, seqmin, seqmax) FROM pg_sequence WHERE seqrelid = c.oid))
FROM pg_class c WHERE relnamespace = '_idgen'::regnamespace
UNION ALL
SELECT nspacl::text FROM pg_namespace WHERE nspname = '_idgen'
ORDER BY 1;
