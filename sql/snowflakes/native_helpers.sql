-- Internal functions through which the other files read and change generators. The C functions are
-- defined in src/snowflake/internal.rs.

-- Returns the layout and shard of a named generator, or NULLs if `seq` is not registered as one.
CREATE OR REPLACE FUNCTION @helpers@._idgen_registration(
    seq regclass, OUT layout text, OUT shard_id int)
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_registration';
GRANT EXECUTE ON FUNCTION @helpers@._idgen_registration(regclass) TO PUBLIC;

-- Returns this database's shard number, or NULL where current_shard_id() would raise an error.
CREATE OR REPLACE FUNCTION @helpers@._idgen_database_shard() RETURNS int
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN @extschema@.current_shard_id();
EXCEPTION WHEN object_not_in_prerequisite_state OR sql_routine_exception
            OR program_limit_exceeded THEN
    RETURN NULL;
END
$$;

CREATE OR REPLACE FUNCTION @helpers@._idgen_layout_label(layout text) RETURNS text
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_layout_label';

CREATE OR REPLACE FUNCTION @helpers@._idgen_ceiling_of(layout text) RETURNS bigint
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_ceiling_of';
GRANT EXECUTE ON FUNCTION @helpers@._idgen_ceiling_of(text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @helpers@._idgen_named_ceiling(seq regclass) RETURNS bigint
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_named_ceiling';
GRANT EXECUTE ON FUNCTION @helpers@._idgen_named_ceiling(regclass) TO PUBLIC;

CREATE OR REPLACE FUNCTION @helpers@._idgen_advance_layout(layout text, past bigint) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_advance_layout';

-- Returns the ceiling, in Unix milliseconds, that all layouts but the presets share.
CREATE OR REPLACE FUNCTION @helpers@._idgen_overflow_ceiling() RETURNS bigint
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_overflow_ceiling';
GRANT EXECUTE ON FUNCTION @helpers@._idgen_overflow_ceiling() TO PUBLIC;

-- Returns a layout whose IDs are Unix milliseconds. Advancing it raises that ceiling.
CREATE OR REPLACE FUNCTION @helpers@._idgen_unix_layout() RETURNS text
    LANGUAGE sql IMMUTABLE
RETURN 'epoch=0, unit=1ms, time=43, shard=0, sequence=0';

-- Returns the presets that have a ceiling of their own.
CREATE OR REPLACE FUNCTION @helpers@._idgen_presets_with_ceilings() RETURNS text[]
    LANGUAGE sql IMMUTABLE
RETURN '{idgen, instagram, twitter, discord, pgedge, sonyflake, sonyflake_v1, mastodon,
         js53}'::text[];

-- Advances a layout past a time. If `layout` is NULL, it advances them all. Earlier releases kept
-- some ceilings as times, and did not record for which layouts.
CREATE OR REPLACE FUNCTION @helpers@._idgen_advance_past_time(layout text, unix_ms bigint)
    RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @helpers@._idgen_advance_layout(name, greatest(0, @helpers@._idgen_last_id(
        to_timestamp((unix_ms + 0.5) / 1000), true, name)))
    FROM unnest(CASE WHEN layout IS NOT NULL THEN ARRAY[layout]
        ELSE @helpers@._idgen_presets_with_ceilings() || @helpers@._idgen_unix_layout() END) AS name
    -- A margin on a sequence that was never used stands for a time in 1970.
    WHERE unix_ms > 1e11;
END
$$;

CREATE OR REPLACE FUNCTION @helpers@._idgen_uses_logical_shards() RETURNS boolean
    LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'idgen_uses_logical_shards';
GRANT EXECUTE ON FUNCTION @helpers@._idgen_uses_logical_shards() TO PUBLIC;

CREATE OR REPLACE FUNCTION @helpers@._idgen_mark_generator(seq regclass) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_mark_generator';

-- Stores a generator's layout and shard in its sequence's MINVALUE and MAXVALUE ("marks" it),
-- unless this transaction has marked too many. Each marked sequence stays locked until commit, and
-- thousands of locks would overflow the shared lock table. idgen_check() reports unmarked ones.
CREATE OR REPLACE FUNCTION @helpers@._idgen_mark_within_limit(seq regclass) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    max_marked constant bigint := current_setting('max_locks_per_transaction')::bigint
                                * current_setting('max_connections')::bigint / 8;
    marked constant bigint :=
        coalesce(nullif(current_setting('idgen_script.marked', true), ''), '0');
BEGIN
    IF marked < max_marked THEN
        PERFORM @helpers@._idgen_mark_generator(seq);
        PERFORM set_config('idgen_script.marked', (marked + 1)::text, true);
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION @helpers@._idgen_generator_dropped(seq regclass) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_generator_dropped';

-- Deletes the registrations of dropped sequences, since a new sequence may reuse the OID.
CREATE OR REPLACE FUNCTION @helpers@._idgen_forget_dropped() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @helpers@._idgen_generator_dropped(objid::regclass)
    FROM pg_event_trigger_dropped_objects()
    WHERE object_type = 'sequence' AND NOT is_temporary;
END
$$;
