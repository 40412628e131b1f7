-- $1 is the hint for a default with no shard, and $2 says how far each counter in use has come.
SELECT row_to_json(f)::text AS json FROM _idgen_internal._idgen_schema_findings($1, $2::jsonb, $3) f
UNION ALL
SELECT row_to_json(f)::text FROM _idgen_internal._idgen_state_findings() f
