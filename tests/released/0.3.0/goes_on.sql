-- The columns, the views and the grants are as database.sql left them.
DO $$
BEGIN
    INSERT INTO comment DEFAULT VALUES;
    ASSERT (SELECT count(*) >= 4 FROM linked);
    ASSERT (SELECT bool_and(node = 5 AND shard_id_of(id) = 200) FROM comment);
    PERFORM FROM to_widen;
    ASSERT NOT has_function_privilege('app', 'snowflake_next_for(bigint, text)', 'EXECUTE');
END
$$;
