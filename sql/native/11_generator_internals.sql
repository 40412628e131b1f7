-- What the rest of the script needs of generators. src/snowflake/internal.rs describes each.

CREATE OR REPLACE FUNCTION @extschema@._idgen_registration(
    seq regclass, OUT layout text, OUT shard_id int)
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_registration';

-- current_shard_id(), but NULL where that would refuse.
CREATE OR REPLACE FUNCTION @extschema@._idgen_database_shard() RETURNS int
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN @extschema@.current_shard_id();
EXCEPTION WHEN object_not_in_prerequisite_state OR sql_routine_exception
            OR program_limit_exceeded THEN
    RETURN NULL;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_pooled_layout(place int) RETURNS text
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_pooled_layout';

CREATE OR REPLACE FUNCTION @extschema@._idgen_layout_label(layout text) RETURNS text
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_layout_label';

CREATE OR REPLACE FUNCTION @extschema@._idgen_ceiling_of(layout text) RETURNS bigint
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_ceiling_of';

CREATE OR REPLACE FUNCTION @extschema@._idgen_advance_layout(layout text, past bigint) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_advance_layout';

CREATE OR REPLACE FUNCTION @extschema@._idgen_overflow_ceiling() RETURNS bigint
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_overflow_ceiling';

CREATE OR REPLACE FUNCTION @extschema@._idgen_advance_overflow(past_ms bigint) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_advance_overflow';

CREATE OR REPLACE FUNCTION @extschema@._idgen_mark_generator(seq regclass) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_mark_generator';

-- Marking a sequence locks it until the commit, and thousands of locks would overflow the server's
-- table of them. idgen_check() finds the generators that are left out.
CREATE OR REPLACE FUNCTION @extschema@._idgen_mark_if_room(seq regclass) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    room constant bigint := current_setting('max_locks_per_transaction')::bigint
                          * current_setting('max_connections')::bigint / 8;
    marked constant bigint :=
        coalesce(nullif(current_setting('idgen_script.marked', true), ''), '0');
BEGIN
    IF marked < room THEN
        PERFORM @extschema@._idgen_mark_generator(seq);
        PERFORM set_config('idgen_script.marked', (marked + 1)::text, true);
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION @extschema@._idgen_generator_dropped(seq regclass) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_generator_dropped';

-- A dropped sequence's OID may come back, and must not bring the registration with it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_forget_dropped() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM @extschema@._idgen_generator_dropped(objid::regclass)
    FROM pg_event_trigger_dropped_objects()
    WHERE object_type = 'sequence' AND NOT is_temporary;
END
$$;
DROP EVENT TRIGGER IF EXISTS _idgen_forget_dropped;
CREATE EVENT TRIGGER _idgen_forget_dropped ON sql_drop
    EXECUTE FUNCTION @extschema@._idgen_forget_dropped();
ALTER EVENT TRIGGER _idgen_forget_dropped ENABLE ALWAYS;
