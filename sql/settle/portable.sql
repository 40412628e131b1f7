-- The portable edition's form of the function in native.sql. The fence outlasts a crash once the
-- caller has committed. A session remembers its last fence, so an idle reader writes nothing.
CREATE OR REPLACE FUNCTION @helpers@._idgen_fence(layout text, wanted_ms bigint) RETURNS bigint
    LANGUAGE plpgsql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    own constant int := (@helpers@._idgen_numbers(layout))[12];
    -- idgen and routed can fill one column.
    generators constant int[] := CASE WHEN own <= 2 THEN '{1, 2}' ELSE ARRAY[own] END;
    memory constant text := 'idgen_portable.fence_' || generators[1];
    fence_ms bigint;
BEGIN
    IF current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = 'cannot execute snowflake_settle() in a read-only transaction';
    ELSIF wanted_ms::text = current_setting(memory, true) THEN
        RETURN wanted_ms;
    END IF;
    SELECT least(wanted_ms, min(@helpers@._idgen_ms_at(g, greatest(
               @helpers@._idgen_tick_at(g, @helpers@._idgen_now_ms()),
               @helpers@._idgen_next_tick_of(g, @helpers@._idgen_base_of(g))))))
    INTO fence_ms FROM unnest(generators) AS g;
    PERFORM @helpers@._idgen_move_to(g, fence_ms, 'fence'::text) FROM unnest(generators) AS g;
    PERFORM set_config(memory, fence_ms::text, false), set_config('synchronous_commit',
        regexp_replace(current_setting('synchronous_commit'), 'off|local', 'on'), true);
    RETURN fence_ms;
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_fence(text, bigint) TO PUBLIC;
