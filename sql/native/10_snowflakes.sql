-- Snowflake generators.

CREATE OR REPLACE FUNCTION @extschema@._idgen_generator_dropped(seq regclass, layout text)
    RETURNS void LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_generator_dropped';

-- A dropped sequence's OID may come back, and must not bring the registration with it.
CREATE OR REPLACE FUNCTION @extschema@._idgen_forget_dropped() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    dropped oid[] := ARRAY(
        SELECT objid FROM pg_event_trigger_dropped_objects()
        WHERE object_type = 'sequence' AND NOT is_temporary);
    generator record;
BEGIN
    IF dropped = '{}' THEN
        RETURN;
    END IF;
    FOR generator IN
        DELETE FROM @extschema@._idgen_generators WHERE seq = ANY (dropped) RETURNING seq, layout
    LOOP
        PERFORM @extschema@._idgen_generator_dropped(generator.seq, generator.layout);
    END LOOP;
END
$$;
DROP EVENT TRIGGER IF EXISTS _idgen_forget_dropped;
CREATE EVENT TRIGGER _idgen_forget_dropped ON sql_drop EXECUTE FUNCTION @extschema@._idgen_forget_dropped();
ALTER EVENT TRIGGER _idgen_forget_dropped ENABLE ALWAYS;

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next() RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_next';
COMMENT ON FUNCTION @extschema@.snowflake_next() IS
    'The next snowflake for this database''s shard';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next(shard_id bigint) RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_next';
COMMENT ON FUNCTION @extschema@.snowflake_next(bigint) IS
    'The next snowflake for another of this database''s shards';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_nextval(seq regclass) RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_nextval';
COMMENT ON FUNCTION @extschema@.snowflake_nextval(regclass) IS
    'The next snowflake from a named generator';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_nextval(seq regclass, shard_id bigint)
    RETURNS bigint
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_snowflake_nextval';
COMMENT ON FUNCTION @extschema@.snowflake_nextval(regclass, bigint) IS
    'The next snowflake from a named generator, for a given shard';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_register(
    seq regclass, layout text DEFAULT 'idgen', shard_id bigint DEFAULT NULL)
    RETURNS void
    LANGUAGE c VOLATILE AS 'MODULE_PATHNAME', 'idgen_snowflake_register';
COMMENT ON FUNCTION @extschema@.snowflake_register(regclass, text, bigint) IS
    'Makes a sequence a named generator';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_advance(past bigint) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_snowflake_advance';
COMMENT ON FUNCTION @extschema@.snowflake_advance(bigint) IS
    'Makes every later snowflake_next() higher than a given ID';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_advance(past bigint, seq regclass) RETURNS void
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_snowflake_advance';
COMMENT ON FUNCTION @extschema@.snowflake_advance(bigint, regclass) IS
    'Makes every later ID of a named generator higher than a given one';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_rewind() RETURNS timestamptz
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_snowflake_rewind';
COMMENT ON FUNCTION @extschema@.snowflake_rewind() IS
    'Lowers the ceiling of snowflake_next() to now, after a clock leapt forward; IDs can repeat';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_rewind(seq regclass) RETURNS timestamptz
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_snowflake_rewind';
COMMENT ON FUNCTION @extschema@.snowflake_rewind(regclass) IS
    'Lowers a named generator''s ceiling to now, after a clock leapt forward; IDs can repeat';
