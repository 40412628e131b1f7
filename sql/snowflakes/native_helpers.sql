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

-- Returns the layout that uses one of the 16 places of snowflake_next_as(), or NULL if it is free.
CREATE OR REPLACE FUNCTION @helpers@._idgen_pooled_layout(place int) RETURNS text
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_pooled_layout';
GRANT EXECUTE ON FUNCTION @helpers@._idgen_pooled_layout(int) TO PUBLIC;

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

-- Returns the ceiling, in Unix milliseconds, that the layouts after the 16th share.
CREATE OR REPLACE FUNCTION @helpers@._idgen_overflow_ceiling() RETURNS bigint
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_overflow_ceiling';
GRANT EXECUTE ON FUNCTION @helpers@._idgen_overflow_ceiling() TO PUBLIC;

CREATE OR REPLACE FUNCTION @helpers@._idgen_advance_overflow(past_ms bigint) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_advance_overflow';

-- Returns the time after which a named generator resumes, if it is unused since the server started.
CREATE OR REPLACE FUNCTION @helpers@._idgen_horizon_floor() RETURNS bigint
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_horizon_floor';
GRANT EXECUTE ON FUNCTION @helpers@._idgen_horizon_floor() TO PUBLIC;

CREATE OR REPLACE FUNCTION @helpers@._idgen_advance_horizon(past_ms bigint) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_advance_horizon';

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
