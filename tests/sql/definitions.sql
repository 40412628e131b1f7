-- Every object of the extension in full, for comparing two ways to install it.
WITH member AS (
    SELECT classid, objid FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
    WHERE refclassid = 'pg_extension'::regclass AND extname = 'idgen' AND deptype = 'e'
)
SELECT concat_ws(E'\n', pg_describe_object(classid, objid, 0),
    obj_description(objid, classid::regclass::name),
    (SELECT concat(pg_get_functiondef(oid), proacl) FROM pg_proc
     WHERE (tableoid, oid) = (classid, objid)),
    (SELECT concat(nspacl) FROM pg_namespace WHERE (tableoid, oid) = (classid, objid)),
    (SELECT concat_ws(' ', evtevent, evtfoid::regproc, evtenabled, evttags) FROM pg_event_trigger
     WHERE (tableoid, oid) = (classid, objid)),
    (SELECT concat_ws(E'\n', pg_get_viewdef(c.oid), reloptions, relreplident,
        ARRAY(SELECT unnest(relacl)::text ORDER BY 1),
        ARRAY(SELECT concat_ws(' ', attname, format_type(atttypid, atttypmod), attnotnull,
                               attcollation::regcollation)
              FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
              ORDER BY attnum),
        ARRAY(SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = c.oid ORDER BY 1),
        ARRAY(SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = c.oid ORDER BY 1),
        ARRAY(SELECT concat(pg_get_triggerdef(oid), tgenabled) FROM pg_trigger
              WHERE tgrelid = c.oid ORDER BY 1),
        (SELECT (seqstart, seqmin, seqmax) FROM pg_sequence WHERE seqrelid = c.oid),
        (SELECT 'dumped ' || extcondition[array_position(extconfig, c.oid)] FROM pg_extension
         WHERE extname = 'idgen'))
     FROM pg_class c WHERE (tableoid, oid) = (classid, objid))) COLLATE "C"
FROM member ORDER BY 1;
SELECT obj_description(oid, 'pg_extension') FROM pg_extension WHERE extname = 'idgen';
