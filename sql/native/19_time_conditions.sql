-- What the planner makes of a comparison on timestamp_of(id).

CREATE OR REPLACE FUNCTION @extschema@._idgen_timestamp_support(internal) RETURNS internal
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_timestamp_support';

-- The lowest ID from a time on, and the highest up to it; NULL if there is none. They are STABLE so
-- that postgres_fdw never sends them to a server, which may have another release.
CREATE OR REPLACE FUNCTION @extschema@._idgen_first_id(
    ts timestamptz, inclusive boolean, layout text) RETURNS bigint
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_first_id';

CREATE OR REPLACE FUNCTION @extschema@._idgen_last_id(
    ts timestamptz, inclusive boolean, layout text) RETURNS bigint
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'idgen_last_id';

-- A cast fails near the ends of the calendar, where a comparison does not. No layout gets there.
CREATE OR REPLACE FUNCTION @extschema@._idgen_as_timestamptz(value timestamp) RETURNS timestamptz
    LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE WHEN value > '294000-01-01' THEN 'infinity'
            WHEN value < '4000-01-01 BC' THEN '-infinity' ELSE value::timestamptz END;

CREATE OR REPLACE FUNCTION @extschema@._idgen_as_timestamptz(value date) RETURNS timestamptz
    LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE WHEN value > '294000-01-01' THEN 'infinity'
            WHEN value < '4000-01-01 BC' THEN '-infinity' ELSE value::timestamptz END;
