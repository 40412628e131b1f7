-- Makes sure that no later ID of a layout is dated before a time, in Unix milliseconds, and returns
-- that time. It lowers a time that would push the generators ahead, so any role may call it.
CREATE OR REPLACE FUNCTION @helpers@._idgen_fence(layout text, wanted_ms bigint) RETURNS bigint
    LANGUAGE c VOLATILE STRICT AS 'MODULE_PATHNAME', 'idgen_fence';
GRANT EXECUTE ON FUNCTION @helpers@._idgen_fence(text, bigint) TO PUBLIC;
