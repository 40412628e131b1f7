-- The findings of idgen_check() about subscriptions that copy sequences, as PostgreSQL 19 can.

-- Reports subscriptions that overwrite the sequences of generators and counters. A subscriber wants
-- that until it takes writes of its own. After that, each refresh resets them as setval() would.
CREATE OR REPLACE FUNCTION @helpers@._idgen_subscription_findings()
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT 'warning', format('subscription %I', subname),
           'it has idgen''s sequences, and each REFRESH SEQUENCES overwrites how far the IDs of '
           'this database have got',
           format('That is right for a copy. Before this database takes writes, run DROP '
                  'SUBSCRIPTION %I, or take the sequences out of it as "Sequences on PostgreSQL '
                  '19" in docs/clusters.md shows. If it has taken writes already, also take one ID '
                  'from each generator now.', subname)
    FROM pg_subscription s
    WHERE subdbid = (SELECT oid FROM pg_database WHERE datname = current_database())
      AND EXISTS (SELECT FROM pg_subscription_rel JOIN pg_class c ON c.oid = srrelid
                  WHERE srsubid = s.oid AND relkind = 'S'
                    AND relnamespace = '_idgen'::regnamespace);
END
$$;
