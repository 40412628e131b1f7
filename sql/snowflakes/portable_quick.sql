-- The portable edition's public functions that issue snowflakes.
--
-- Most calls find their generator at the clock or a little ahead of it. They need only one round of
-- _idgen_issue(), which this file makes in as few expressions as it can: PL/pgSQL sets each one up
-- anew in every transaction. Any other call goes on to _idgen_issue(), which has the argument for
-- why no two calls get the same tick.
--
-- The functions in PL/pgSQL have no SET search_path, which would add a sixth to their cost. Instead
-- every name in them is schema-qualified, and their operators are in SQL functions, which were
-- parsed at creation. The planner inlines those.

-- Takes a tick if the next one is neither behind the clock nor 900 ms ahead of it, and otherwise
-- returns NULL. The rest of the lead is room for callers that race with this one. A session that
-- has changed one of idgen's settings also gets NULL.
CREATE OR REPLACE FUNCTION @helpers@._idgen_quick_tick(g int, base bigint, stored_number int)
    RETURNS bigint
    LANGUAGE sql VOLATILE
RETURN CASE WHEN NOT @helpers@._idgen_is_slow(g)
    AND coalesce(current_setting('idgen.max_clock_lead', true), '') IN ('', '1s')
    AND coalesce(current_setting('idgen.shard_id', true), '') IN ('', stored_number::text)
    AND width_bucket((@helpers@._idgen_ms_at(g, @helpers@._idgen_next_tick_of(g, base))
                      - @helpers@._idgen_now_ms())::float8,
                     0.5::float8 - (@helpers@._idgen_each('period_ms'::text))[g], 900, 1) = 1
    -- routed's turn ends every 32 ticks, too often to waste one each time.
    AND (g <> 2 OR @helpers@._idgen_is_own_turn(2, @helpers@._idgen_value(
        (@helpers@._idgen_sequences('counter'::text))[2]) + base + 1))
    THEN base + nextval((@helpers@._idgen_sequences('counter'::text))[g]) END;

-- Returns a layout's generator, once it has read the sequence that every caller reads first. A
-- test for NULL would not do, since PostgreSQL 19 sees that it cannot be true, and drops the read.
CREATE OR REPLACE FUNCTION @helpers@._idgen_enter(layout bigint[]) RETURNS int
    LANGUAGE sql VOLATILE
RETURN layout[12]::int
     + (0 * @helpers@._idgen_value((@helpers@._idgen_sequences('fine'::text))[1]))::int;

-- Issues an ID in any layout. Any role may call this, with any numbers. So we use only the
-- generator's number to get a tick, and the rest can change only the ID that the caller gets.
CREATE OR REPLACE FUNCTION @helpers@._idgen_next_id(layout bigint[], shard bigint, is_own boolean)
    RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER AS $$
DECLARE
    g constant int := @helpers@._idgen_enter(layout);
    base constant bigint := @helpers@._idgen_base_of(g);
    tick constant bigint := @helpers@._idgen_quick_tick(g, base, @helpers@._idgen_planned_shard());
BEGIN
    RETURN coalesce(
        CASE WHEN @helpers@._idgen_may_keep(g, tick, base) THEN
            @helpers@._idgen_id_from(tick, layout, shard, is_own, @helpers@._idgen_planned_shard())
        END, @helpers@._idgen_issue(layout, shard, is_own));
END
$$;
GRANT EXECUTE ON FUNCTION @helpers@._idgen_next_id(bigint[], bigint, boolean) TO PUBLIC;

-- This is a copy of that function with constants, which the planner folds into its expressions.
CREATE OR REPLACE FUNCTION @extschema@.snowflake_next() RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER AS $$
DECLARE
    base constant bigint := @helpers@._idgen_base_of(1);
    tick constant bigint := @helpers@._idgen_quick_tick(1, base, @helpers@._idgen_planned_shard());
BEGIN
    RETURN coalesce(
        CASE WHEN @helpers@._idgen_may_keep(1, tick, base) THEN @helpers@._idgen_id_from(
            tick, @helpers@._idgen_numbers('idgen'::pg_catalog.text), 0::bigint, true,
            @helpers@._idgen_planned_shard()) END,
        @helpers@._idgen_issue(
            @helpers@._idgen_numbers('idgen'::pg_catalog.text), 0::bigint, true));
END
$$;

-- The planner inlines the rest, and so parses a constant layout once for each plan.
CREATE OR REPLACE FUNCTION @extschema@.snowflake_next_as(layout text) RETURNS bigint
    LANGUAGE sql VOLATILE STRICT
RETURN @helpers@._idgen_next_id(@helpers@._idgen_numbers(layout), 0::bigint, true);

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next_for(shard_id bigint, layout text)
    RETURNS bigint
    LANGUAGE sql VOLATILE STRICT
RETURN @helpers@._idgen_next_id(@helpers@._idgen_node_numbers(layout), shard_id, false);

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next_for(shard_id bigint) RETURNS bigint
    LANGUAGE sql VOLATILE STRICT
RETURN @helpers@._idgen_next_id(@helpers@._idgen_numbers('routed'::text), shard_id, false);

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next(shard_id bigint) RETURNS bigint
    LANGUAGE sql VOLATILE STRICT
RETURN @helpers@._idgen_next_id(@helpers@._idgen_numbers('idgen'::text),
    @helpers@._idgen_given_shard('snowflake_next'::text, shard_id), false);

CREATE OR REPLACE FUNCTION @extschema@.snowflake_next_as(layout text, shard_id bigint)
    RETURNS bigint
    LANGUAGE sql VOLATILE STRICT
RETURN @helpers@._idgen_next_id(@helpers@._idgen_numbers(layout),
    @helpers@._idgen_given_shard('snowflake_next_as'::text, shard_id), false);
