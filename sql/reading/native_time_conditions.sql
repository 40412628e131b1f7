-- The planner support function of timestamp_of(), and the functions that it uses to rewrite a
-- comparison on timestamp_of(id) as a comparison on id.

CREATE OR REPLACE FUNCTION @helpers@._idgen_timestamp_support(internal) RETURNS internal
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_timestamp_support';
GRANT EXECUTE ON FUNCTION @helpers@._idgen_timestamp_support(internal) TO PUBLIC;

-- _idgen_first_id() returns the lowest ID dated from `ts` on, and _idgen_last_id() the highest
-- dated up to `ts`. Both return NULL if there is no such ID. They are STABLE so that postgres_fdw
-- never sends them to a server that may run another release.
CREATE OR REPLACE FUNCTION @helpers@._idgen_first_id(
    ts timestamptz, inclusive boolean, layout text) RETURNS bigint
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_first_id';
GRANT EXECUTE ON FUNCTION @helpers@._idgen_first_id(timestamptz, boolean, text) TO PUBLIC;

CREATE OR REPLACE FUNCTION @helpers@._idgen_last_id(
    ts timestamptz, inclusive boolean, layout text) RETURNS bigint
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_last_id';
GRANT EXECUTE ON FUNCTION @helpers@._idgen_last_id(timestamptz, boolean, text) TO PUBLIC;

-- Casts to timestamptz without overflow. A plain cast fails near the ends of the type's range,
-- where a comparison does not. No layout has times that far out, so infinity will do for them.
CREATE OR REPLACE FUNCTION @helpers@._idgen_as_timestamptz(value timestamp) RETURNS timestamptz
    LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE WHEN value > '294000-01-01' THEN 'infinity'
            WHEN value < '4000-01-01 BC' THEN '-infinity' ELSE value::timestamptz END;

CREATE OR REPLACE FUNCTION @helpers@._idgen_as_timestamptz(value date) RETURNS timestamptz
    LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE WHEN value > '294000-01-01' THEN 'infinity'
            WHEN value < '4000-01-01 BC' THEN '-infinity' ELSE value::timestamptz END;
