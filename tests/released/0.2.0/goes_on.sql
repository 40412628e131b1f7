-- The partitions, the views and the grants are as database.sql left them.
DO $$
BEGIN
    ASSERT (SELECT count(*) FROM by_shard WHERE id = (SELECT min(id) FROM even_shards)) = 1;
    ASSERT (SELECT array_agg(shard_id_of(id) ORDER BY shard_id_of(id)) FROM odd_shards) = '{5,7}';
    ASSERT (SELECT count(*) >= 5 AND bool_and(shard_id = 5) FROM inspected);
    ASSERT (SELECT shard_bits FROM described) = 16;
    PERFORM FROM to_do;
    ASSERT NOT has_function_privilege('app', 'short_code_decode(text, bytea, int, text)', 'EXECUTE');

    SET LOCAL ROLE app;
    ASSERT shard_id_of(snowflake_next_as('js53', 9), 'js53') = 9;
    PERFORM idgen_catch_up(dry_run => true, handled => '{east, untouched}');
END
$$;
