-- The helpers that a release had, and this one does not need. A dump of that release can grant on
-- each, so each leaves a stub that does nothing. Only the types of its IN arguments matter.
DO $$
DECLARE
    retired constant text[] := ARRAY[
        '_idgen_bounds_take(jsonb, numeric)',
        '_idgen_bring_ceiling_out()',
        '_idgen_check_room(regclass, smallint, bigint)',
        '_idgen_clock_reach()',
        '_idgen_collation_findings()',
        '_idgen_counter_reach(_idgen.counters, record)',
        '_idgen_default_caller(pg_proc)',
        '_idgen_default_findings(record, text)',
        '_idgen_functions_here()',
        '_idgen_highest_in_reach(text)',
        '_idgen_holders(oid, smallint)',
        '_idgen_mark_if_room(regclass)',
        '_idgen_obstacle_findings(record)',
        '_idgen_plan_briefly(oid[], oid[], text, text, text)',
        '_idgen_plan_exchange(pg_attribute[])',
        '_idgen_plan_functions(pg_attribute[], pg_attribute[])',
        '_idgen_plan_groups(pg_attribute[])',
        '_idgen_plan_in_the_way(pg_attribute[])',
        '_idgen_plan_key_blockers(pg_attribute, text, boolean)',
        '_idgen_plan_plain(name)',
        '_idgen_plan_remakes(pg_attribute[], boolean)',
        '_idgen_plan_rows(regclass[], text, boolean)',
        '_idgen_plan_swap(pg_attribute[], pg_attribute[], text)',
        '_idgen_put_state_away()',
        '_idgen_record(oid, bigint, bigint, text)',
        '_idgen_schemas_in_reach(text)',
        '_idgen_snowflake_value_findings(record)',
        '_idgen_way_out_of_citus(regclass)'];
    signature text;
BEGIN
    -- In one statement, since one may depend on another.
    EXECUTE (SELECT 'DROP FUNCTION IF EXISTS ' || string_agg('@extschema@.' || s, ', ')
             FROM unnest(retired) AS s);
    FOREACH signature IN ARRAY retired LOOP
        EXECUTE format('CREATE FUNCTION %s.%s RETURNS void LANGUAGE plpgsql AS %L',
                       '@extschema@', signature, 'BEGIN END');
    END LOOP;
END
$$;
