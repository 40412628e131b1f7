-- The first statement on a connection to a coordinator, under a search_path that is not ours. The
-- time limit, $1, keeps a statement that we have given up on from lingering there.
SELECT pg_catalog.quote_ident(n.nspname::pg_catalog.text),
       pg_catalog.set_config('statement_timeout', $1, false),
       pg_catalog.set_config('default_transaction_isolation', 'read committed', false)
FROM pg_catalog.pg_extension e
JOIN pg_catalog.pg_namespace n ON n.oid OPERATOR(pg_catalog.=) e.extnamespace
WHERE e.extname OPERATOR(pg_catalog.=) 'idgen'
