-- The ceilings of snowflake_next_as(). src/snowflake/pool.rs says how they are used.
DO $$
DECLARE
    sequence_name text;
BEGIN
    FOR sequence_name IN
        SELECT 'layout_' || place || part
        FROM generate_series(1, 16) AS place, unnest(ARRAY['', '_epoch', '_fields']) AS part
    LOOP
        EXECUTE format('CREATE SEQUENCE _idgen.%I AS bigint MINVALUE -9223372036854775808 START 0',
                       sequence_name);
    END LOOP;
END
$$;
CREATE SEQUENCE _idgen.other_layouts AS bigint MINVALUE 0;
