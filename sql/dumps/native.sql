-- Dumping and restoring idgen's state.
--
-- Our tables are not dumped directly. Their rows could refer to sequences that a partial dump
-- omits, could conflict with rows that migrations have created, and would take a superuser to
-- restore. Instead pg_dump reads the empty table _idgen.dump, with a condition that appends the
-- state as rows, and a trigger merges each row at restore. Existing dumps contain these kinds of
-- row and their fields, so we may add to them, but never change or remove one.

-- These three are in src/provenance.rs.
CREATE OR REPLACE FUNCTION @helpers@._idgen_needs_coordinator() RETURNS boolean
    LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'idgen_needs_coordinator';
GRANT EXECUTE ON FUNCTION @helpers@._idgen_needs_coordinator() TO PUBLIC;

CREATE OR REPLACE FUNCTION @helpers@._idgen_note_restore(
    shard_id int, had_coordinator boolean, generators text) RETURNS void
    LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'idgen_note_restore';

CREATE OR REPLACE FUNCTION @helpers@._idgen_note_installation() RETURNS void
    LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'idgen_note_installation';

-- Identifies this database, so that a dump which is restored in place is not taken for a copy.
CREATE OR REPLACE FUNCTION @helpers@._idgen_database_identity() RETURNS text
    LANGUAGE sql VOLATILE
RETURN (SELECT system_identifier::text || '/' || oid::text FROM pg_control_system(), pg_database
        WHERE datname = current_database());

-- Returns the rows to dump. It runs as the dumping role, and must read no view: pg_dump forbids it.
CREATE OR REPLACE FUNCTION @helpers@._idgen_dump_rows() RETURNS TABLE (kind text, item jsonb)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT 'ceiling', jsonb_build_object('layout', @helpers@._idgen_unix_layout(), 'id', unix_ms)
    FROM @helpers@._idgen_overflow_ceiling() AS unix_ms WHERE unix_ms > 0;

    RETURN QUERY
    SELECT 'ceiling', jsonb_build_object('layout', layout, 'id', id)
    FROM unnest(@helpers@._idgen_presets_with_ceilings()
                || CASE WHEN @helpers@._idgen_uses_logical_shards() THEN '{routed}'::text[] END
         ) AS layout, @helpers@._idgen_ceiling_of(layout) AS id
    WHERE id > 0;

    RETURN QUERY
    SELECT 'generator', to_jsonb(g) || jsonb_build_object('seq', seq::regclass)
    FROM _idgen.generators g JOIN pg_sequence ON seqrelid = seq;

    RETURN QUERY
    SELECT 'origin', jsonb_build_object(
        'database', @helpers@._idgen_database_identity(),
        'shard_id', nullif(current_setting('idgen.shard_id')::int, -1),
        'has_coordinator', @helpers@._idgen_needs_coordinator(),
        'own_shards', coalesce(jsonb_object_agg(seq::regclass::text, shard_id), '{}'))
    FROM _idgen.generators JOIN pg_sequence ON seqrelid = seq
    WHERE shard_id IS NOT NULL AND layout !~ 'node=';

    RETURN QUERY
    SELECT 'counter', to_jsonb(c) - 'floor' || jsonb_build_object(
        'seq', seq::regclass, 'used', greatest(pg_sequence_last_value(seq::regclass), floor))
    FROM _idgen.counters c JOIN pg_sequence ON seqrelid = seq;

    RETURN QUERY
    SELECT 'claim', to_jsonb(l) || jsonb_build_object('seq', seq::regclass)
    FROM _idgen.ledger l JOIN pg_sequence ON seqrelid = seq;

    RETURN QUERY SELECT 'lease', to_jsonb(l) FROM _idgen.leases l;
END
$$;

SELECT pg_extension_config_dump('_idgen.dump',
    'WHERE false UNION ALL SELECT * FROM @helpers@._idgen_dump_rows()');

-- Registers a dumped generator. If it is registered already, it keeps its layout and its shard.
CREATE OR REPLACE FUNCTION @helpers@._idgen_restore_generator(
    sequence_name text, layout text, shard_id int) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sequence constant pg_class :=
        (SELECT c FROM pg_class c WHERE oid = to_regclass(sequence_name) AND relkind = 'S');
    dumped record := @extschema@.snowflake_layout(layout);
    here record;
BEGIN
    IF sequence.oid IS NULL THEN
        RETURN;  -- The dump did not include the sequence.
    ELSIF NOT pg_has_role(session_user, sequence.relowner, 'MEMBER') THEN
        RAISE WARNING 'generator % was not registered, since another role owns it', sequence_name;
        RETURN;
    END IF;
    here := @helpers@._idgen_registration(sequence.oid::regclass);
    IF here.layout <> dumped.spec THEN
        RAISE WARNING 'generator % has another layout here than in the dump', sequence_name
            USING DETAIL = format('It keeps "%s", and the dump has "%s".', here.layout, layout);
        RETURN;
    ELSIF here.layout IS NOT NULL THEN
        shard_id := here.shard_id;
    END IF;
    -- Called only to raise an error if the shard does not fit the layout.
    PERFORM @extschema@.snowflake_make(dumped.epoch, shard_id::bigint, 0::bigint, dumped.spec);
    INSERT INTO _idgen.generators VALUES (sequence.oid, dumped.spec, shard_id)
    ON CONFLICT DO NOTHING;
    -- An earlier release's mark did not have the increment that makes nextval() fail.
    IF here.layout IS NULL
       OR (SELECT seqincrement < 9223372036854775807 FROM pg_sequence WHERE seqrelid = sequence.oid)
    THEN
        PERFORM @helpers@._idgen_mark_within_limit(sequence.oid::regclass);
    END IF;
END
$$;

-- Merges a dumped counter into ours. `used` is its last allocated value, or NULL if not known.
CREATE OR REPLACE FUNCTION @helpers@._idgen_restore_counter(
    dumped _idgen.counter_definition, used bigint) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    parts constant text[] := parse_ident(dumped.seq);
    here _idgen.counters;
BEGIN
    IF cardinality(parts) <> 2 OR parts[1] <> '_idgen' OR parts[2] !~ '^counter_[0-9a-f]+$' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%s is not the name of a counter''s sequence', dumped.seq),
            HINT = 'If the dump is of a database that was restored from idgen 0.1.0, see '
                   '"Restoring an old dump" in the manual.';
    END IF;
    dumped.seq := format('%I.%I', parts[1], parts[2]);
    DELETE FROM _idgen.counters
    WHERE (namespace, name) = (dumped.namespace, dumped.name)
      AND NOT EXISTS (SELECT FROM pg_sequence WHERE seqrelid = seq);
    SELECT * INTO here FROM _idgen.counters
    WHERE (namespace, name) = (dumped.namespace, dumped.name);

    -- The dump will call setval() on dumped.seq, so every branch leaves a sequence of that name.
    IF NOT FOUND THEN
        PERFORM @helpers@._idgen_counter_add(@helpers@._idgen_counter_checked(dumped));
        SELECT * INTO here FROM _idgen.counters WHERE seq = dumped.seq::regclass;
    ELSIF dumped.max_value < here.min_value OR dumped.min_value > here.max_value THEN
        RAISE WARNING 'counter "%" was left alone, since the dump''s counts other values',
            dumped.name;
        IF to_regclass(dumped.seq) IS NULL THEN
            EXECUTE format('CREATE SEQUENCE %1$s MINVALUE -9223372036854775808;
                            COMMENT ON SEQUENCE %1$s IS ''idgen: left by a restore'';
                            GRANT SELECT, UPDATE ON %1$s TO pg_database_owner', dumped.seq);
        END IF;
        RETURN;
    ELSIF to_regclass(dumped.seq) IS NULL THEN
        PERFORM @helpers@._idgen_move_sequence(here.seq::regclass, dumped.seq);
    ELSIF here.seq <> to_regclass(dumped.seq) AND used IS NULL THEN
        RAISE duplicate_object USING MESSAGE = format(
            'counter "%s" already exists in namespace "%s"', dumped.name, dumped.namespace);
    END IF;
    IF dumped.min_value = here.min_value AND dumped.max_value > here.max_value THEN
        UPDATE _idgen.counters SET max_value = dumped.max_value WHERE seq = here.seq;
        PERFORM @helpers@._idgen_counter_describe(here.seq::regclass);
    END IF;
    PERFORM @helpers@._idgen_counter_raise(here.seq::regclass, used);
END
$$;

-- Merges one row of _idgen_dump_rows() into this database's state.
CREATE OR REPLACE FUNCTION @helpers@._idgen_restore(kind text, item jsonb) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    CASE kind
    WHEN 'ceiling' THEN
        PERFORM @helpers@._idgen_advance_layout(item ->> 'layout', (item ->> 'id')::bigint);
        IF strpos(@helpers@._idgen_layout_label(item ->> 'layout'), '=') > 0
           AND (item ->> 'id')::bigint
               > @extschema@.snowflake_min(now() + interval '1 hour', item ->> 'layout') THEN
            RAISE WARNING 'every layout that is no preset is now far ahead of the clock' USING
                DETAIL = format('They share one ceiling, and "%s" was ahead.', item ->> 'layout'),
                HINT = 'If the clock is right, see "Layouts that are far apart" in the manual.';
        END IF;
    WHEN 'origin' THEN
        PERFORM @helpers@._idgen_note_restore(
            (item ->> 'shard_id')::int, (item ->> 'has_coordinator')::boolean,
            (SELECT json_agg(seq::bigint)::text FROM jsonb_each_text(item -> 'own_shards')
             JOIN _idgen.generators ON (seq, shard_id) = (to_regclass(key)::oid, value::int)))
        WHERE item ->> 'database' <> @helpers@._idgen_database_identity();
    -- Only 0.2.0 and 0.3.0 dumped the next two. The first is a ceiling for any layout, and the
    -- second is one for the named generators, whose rows follow it.
    WHEN 'other layouts' THEN
        PERFORM @helpers@._idgen_advance_past_time(NULL::text, (item ->> 'unix_ms')::bigint);
    WHEN 'horizon' THEN
        PERFORM set_config('idgen_script.horizon_ms', item ->> 'unix_ms', false);
    WHEN 'generator' THEN
        PERFORM @helpers@._idgen_restore_generator(
            item ->> 'seq', item ->> 'layout', (item ->> 'shard_id')::int);
        PERFORM @helpers@._idgen_advance_past_time(item ->> 'layout',
            nullif(current_setting('idgen_script.horizon_ms', true), '')::bigint);
    WHEN 'counter' THEN
        PERFORM @helpers@._idgen_restore_counter(
            jsonb_populate_record(NULL::_idgen.counter_definition, item),
            (item ->> 'used')::bigint);
    WHEN 'claim' THEN
        INSERT INTO _idgen.ledger
        SELECT sequence, c.first_id, c.last_id, c.holder, c.claimed_at
        FROM jsonb_to_record(item) AS c (seq text, first_id bigint, last_id bigint, holder text,
                                         claimed_at timestamptz),
             to_regclass(c.seq) AS sequence
        -- We do not join to the counter, since a parallel restore may not have reached its row yet.
        WHERE sequence IS NOT NULL
          AND obj_description(sequence, 'pg_class') IS DISTINCT FROM 'idgen: left by a restore'
          AND NOT EXISTS (SELECT FROM _idgen.ledger l
                          WHERE (l.seq, l.first_id) = (sequence::oid, c.first_id));
    WHEN 'lease' THEN
        -- An existing holder keeps its lease, and its watermark is raised to the dump's. If the
        -- dump has another holder, the existing one must issue above that watermark.
        INSERT INTO _idgen.leases AS l
        SELECT * FROM jsonb_populate_record(NULL::_idgen.leases, item)
        ON CONFLICT (namespace, shard_id) DO UPDATE
        SET watermark_ms = greatest(l.watermark_ms, excluded.watermark_ms),
            settled_ms = greatest(l.settled_ms, excluded.watermark_ms),
            inherited_ms = CASE WHEN l.holder = excluded.holder THEN l.inherited_ms
                                ELSE greatest(l.inherited_ms, excluded.watermark_ms) END;
    ELSE
        RAISE feature_not_supported USING
            MESSAGE = format('this release of idgen cannot restore a row of kind "%s"', kind),
            HINT = 'Install the release that made the dump, or a later one.';
    END CASE;
END
$$;

CREATE OR REPLACE FUNCTION @helpers@._idgen_restore_row() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- Ignore other tables, since any role with EXECUTE could use this in a trigger of its own. Also
    -- ignore logical replication, which has no current query: its rows are from a restore on
    -- another server.
    IF TG_RELID = '_idgen.dump'::regclass AND current_query() IS NOT NULL THEN
        PERFORM @helpers@._idgen_restore(NEW.kind, NEW.item);
    END IF;
    RETURN NULL;
END
$$;

-- With pg_restore --disable-triggers, the rows are stored in _idgen.dump. This event trigger merges
-- and deletes them when the table's triggers are enabled again.
CREATE OR REPLACE FUNCTION @helpers@._idgen_restore_kept_rows() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_event_trigger_ddl_commands() JOIN pg_trigger ON tgrelid = objid
                   WHERE object_identity = '_idgen.dump' AND tgenabled = 'O') THEN
        RETURN;
    END IF;
    ALTER TABLE _idgen.dump ENABLE ALWAYS TRIGGER restore_row;
    PERFORM @helpers@._idgen_restore(kind, item)
    FROM (SELECT * FROM _idgen.dump ORDER BY ctid) AS kept;
    DELETE FROM _idgen.dump;
END
$$;

-- Creates a counter when a restore runs COMMENT on its sequence. The comment holds the counter's
-- definition, so that a schema-only dump restores the counter too.
CREATE OR REPLACE FUNCTION @helpers@._idgen_restore_comment() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    command record;
    dumped _idgen.counter_definition;
BEGIN
    IF NOT pg_has_role(session_user, 'pg_database_owner', 'MEMBER') THEN
        RETURN;
    END IF;
    FOR command IN
        SELECT object_identity, obj_description(objid, 'pg_class') AS comment
        FROM pg_event_trigger_ddl_commands()
        WHERE object_type = 'sequence' AND starts_with(object_identity, '_idgen.counter_')
    LOOP
        CONTINUE WHEN starts_with(command.comment, 'idgen counter {') IS NOT TRUE;
        dumped := jsonb_populate_record(
            dumped, substr(command.comment, length('idgen counter '))::jsonb);
        dumped.seq := command.object_identity;
        IF NOT EXISTS (SELECT FROM _idgen.counters JOIN pg_sequence ON seqrelid = seq
                       WHERE (namespace, name) = (dumped.namespace, dumped.name)) THEN
            PERFORM @helpers@._idgen_restore_counter(dumped, NULL::bigint);
        END IF;
    END LOOP;
END
$$;
