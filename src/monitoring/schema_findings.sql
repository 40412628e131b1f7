-- $1 is the hint for a default with no shard. $2 and $3 say how far each counter in use has come.
SELECT * FROM _idgen_internal._idgen_schema_findings($1, (
    SELECT coalesce(jsonb_object_agg(name, reached), '{}')
    FROM unnest($2, $3) AS c (name, reached)))
UNION ALL
SELECT * FROM _idgen_internal._idgen_function_findings($4)
