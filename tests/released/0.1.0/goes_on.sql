-- The counters and the grants are as database.sql left them.
DO $$
BEGIN
    ASSERT shard_id_of(snowflake_nextval('shard7.ids'), 'instagram') = 7;
    ASSERT (SELECT first_id FROM range_claim('orders', 1)) = 613;
    ASSERT range_next('untouched') = 7;
    ASSERT NOT has_function_privilege('app', 'short_code(bigint, bytea, int, text)', 'EXECUTE');

    SET LOCAL ROLE app;
    INSERT INTO photo DEFAULT VALUES;
    PERFORM snowflake_next(9);
    SET LOCAL ROLE watcher;
    ASSERT (SELECT count(*) FROM idgen_leases) = 2;
END
$$;
