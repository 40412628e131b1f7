SELECT @helpers@._idgen_accept_layout(layout) FROM @helpers@._idgen_stored_layouts() AS layout;

-- Marks each named generator as this release does.
SELECT @helpers@._idgen_mark_within_limit(seq::regclass)
FROM _idgen.generators JOIN pg_sequence ON seqrelid = seq;

-- Moves any counter's sequence that still has its name of 0.1.0 into the schema _idgen.
SELECT @helpers@._idgen_tidy_counter_sequences();

-- A GRANT in this script records a sequence's privileges as the extension's own, and pg_dump would
-- then leave them out. These sequences are not members of the extension, so we delete that record.
WITH recorded AS (
    DELETE FROM pg_init_privs
    WHERE classoid = 'pg_class'::regclass AND objoid IN (SELECT seq FROM _idgen.counters)
    RETURNING objoid)
DELETE FROM pg_shdepend USING recorded
WHERE (classid, objid, deptype) = ('pg_class'::regclass, objoid, 'i')
  AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database());
