-- A counter as range_create() or a dump describes it, with its sequence given by name.
CREATE TYPE _idgen.counter_definition AS (
    namespace text COLLATE "C", name text COLLATE "C", seq text COLLATE "C",
    min_value bigint, max_value bigint, step int, max_claim bigint, datacenter int);
