-- Rewrites the pool's places with a checksum and a time; see src/snowflake/pool.rs. Any use of a
-- layout does that, and advancing past 0 changes nothing else.
SELECT @helpers@._idgen_advance_layout(@helpers@._idgen_pooled_layout(place), 0::bigint)
FROM generate_series(1, 16) AS place;
