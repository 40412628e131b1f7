-- The database's ceilings, besides _idgen.ceiling. core/src/snowflake/ceiling.rs says what they do.
--
-- A preset's holds an ID of that layout. All other layouts share `other_layouts`, which holds Unix
-- milliseconds times 2^20, so that a margin which a tool adds to every sequence hardly moves it.
-- `routed` is no ceiling, but records that the database uses logical shards.
DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY '{routed, instagram, twitter, discord, pgedge, sonyflake, sonyflake_v1,
                            mastodon, js53, other_layouts}'::text[] LOOP
        -- 0.2.0 and 0.3.0 had `other_layouts` too.
        IF to_regclass('_idgen.' || name) IS NULL THEN
            EXECUTE format('CREATE SEQUENCE _idgen.%I AS bigint MINVALUE 0', name);
        END IF;
    END LOOP;
END
$$;
