-- The findings of idgen_check() for a Citus cluster as a whole.

-- Returns the findings about a default of a distributed table, which any node may evaluate.
CREATE OR REPLACE FUNCTION @helpers@._idgen_distributed_default_findings(column_default record)
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    generator record := @helpers@._idgen_generator_of(column_default);
BEGIN
    IF column_default.function = 'snowflake_nextval' THEN
        RETURN QUERY SELECT 'error', column_default.object,
            'its default uses a named generator, which Citus does not copy to other nodes',
            'Change the default to snowflake_next_as(LAYOUT), with the layout that its IDs have.';
    ELSIF generator.shard_id IS NOT NULL
          AND coalesce(@helpers@._idgen_node_bits(generator.layout), 0) = 0
          AND NOT current_setting('idgen.lease')::boolean THEN
        RETURN QUERY SELECT 'error', column_default.object,
            'its default names a shard, for which every node of the cluster would issue',
            'Take the shard out of the default, or call snowflake_next_for().';
    END IF;
END
$$;

-- Returns the functions that a default can call on a worker, and that need an explicit GRANT.
CREATE OR REPLACE FUNCTION @helpers@._idgen_granted_generators() RETURNS oid[]
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN ARRAY[to_regprocedure('@extschema@.range_next(text)'),
             to_regprocedure('@extschema@.snowflake_next(bigint)'),
             to_regprocedure('@extschema@.snowflake_next_as(text, bigint)')]::oid[];

-- Returns the lowest ID in this node's copy of each column of a reference table that has a
-- snowflake default. Inserts do not change it, so the nodes can be compared under writes.
CREATE OR REPLACE FUNCTION @helpers@._idgen_lowest_reference_ids() RETURNS jsonb
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '100ms' AS $$
BEGIN
    RETURN (
        SELECT jsonb_object_agg(d.object, @helpers@._idgen_read_as_owner(copy, format(
            'SELECT min(t.%I)::bigint AS value FROM %s AS t', d.column_name, copy)))
        FROM @helpers@._idgen_defaults() d
        JOIN pg_dist_partition p ON p.logicalrelid = d.relation AND repmodel = 't'
        JOIN pg_dist_shard s USING (logicalrelid),
        -- Citus leaves out the schema if that is public.
        shard_name(logicalrelid, shardid) AS name,
        to_regclass(CASE cardinality(parse_ident(name)) WHEN 1 THEN 'public.' ELSE '' END || name)
            AS copy
        WHERE d.is_whole AND @helpers@._idgen_issues_from_state(d.function)
          AND @helpers@._idgen_is_number(d.type) AND copy IS NOT NULL);
EXCEPTION WHEN lock_not_available OR undefined_table OR undefined_column THEN
    RETURN NULL;
END
$$;

-- Returns this node's shard, lease setting and grants. Citus's coordinator calls it on every node.
CREATE OR REPLACE FUNCTION @helpers@._idgen_node_report() RETURNS jsonb
    LANGUAGE sql VOLATILE SET search_path = pg_catalog, pg_temp
RETURN jsonb_build_object(
    'shard', @helpers@._idgen_database_shard(),
    'is_leased', current_setting('idgen.lease')::boolean,
    'lowest_ids', @helpers@._idgen_lowest_reference_ids(),
    'grants', ARRAY(
        SELECT format('EXECUTE ON FUNCTION %s TO %s', oid::regprocedure,
                      CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM pg_proc, aclexplode(proacl)
        WHERE oid = ANY (@helpers@._idgen_granted_generators()) AND grantee <> proowner));

-- Returns the findings about what would stop inserts once the cluster gains a node.
CREATE OR REPLACE FUNCTION @helpers@._idgen_new_node_findings()
    RETURNS TABLE (severity text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    highest_group constant int := (SELECT coalesce(max(groupid), 0) FROM pg_dist_node);
    next_group constant bigint :=
        coalesce(pg_sequence_last_value('pg_dist_groupid_seq'::regclass), 0) + 1;
    narrowest record;
BEGIN
    IF current_setting('idgen.lease')::boolean THEN
        RETURN;
    ELSIF highest_group = 0 AND EXISTS (
        SELECT FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase
        WHERE datname = current_database() AND setrole = 0
          AND setconfig::text ~ '[{,]idgen[.]shard_id=[0-9]') THEN
        RETURN QUERY SELECT 'warning', 'idgen.shard_id',
            'Citus would copy this database''s number to a new node, and inserts would then fail',
            CASE WHEN EXISTS (SELECT FROM pg_dist_node)
                 THEN 'Run SELECT @extschema@.idgen_set_shard(NULL); then add nodes.'
                 ELSE 'Call citus_set_coordinator_host() with this server''s address, then '
                      '@extschema@.idgen_set_shard(NULL), and only then citus_add_node().' END;
    ELSIF current_setting('idgen.shard_id')::int < 0 THEN
        SELECT layout, (1::bigint << bits) - 1 AS highest INTO narrowest
        FROM (SELECT (@helpers@._idgen_generator_of(d)).layout FROM @helpers@._idgen_defaults() d
              UNION SELECT 'routed' WHERE @helpers@._idgen_uses_logical_shards()) AS used,
             coalesce(nullif(@helpers@._idgen_node_bits(layout), 0),
                      (@extschema@.snowflake_layout(layout)).shard_bits) AS bits
        WHERE bits > 0 ORDER BY bits LIMIT 1;
        RETURN QUERY SELECT 'warning', 'Citus''s groups',
            format('a new node would get group number %s, and the layout %s holds none above %s',
                   next_group, narrowest.layout, narrowest.highest),
            CASE WHEN highest_group + 1 <= narrowest.highest * 0.75
                 THEN format('Run SELECT setval(''pg_dist_groupid_seq'', %s); then new nodes reuse '
                             'the numbers that no node has.', greatest(highest_group, 1))
                 ELSE 'Give every node a number of its own, with ALTER SYSTEM SET idgen.shard_id.'
            END
        WHERE next_group > narrowest.highest * 0.75;
    END IF;
EXCEPTION WHEN invalid_parameter_value THEN
    NULL;  -- A default has an invalid layout, which has a finding of its own.
END
$$;

-- Runs the checks on every worker, and compares the nodes' reports. Returns no rows when called on
-- a worker. `node` is NULL for a finding that no single node reported.
CREATE OR REPLACE FUNCTION @helpers@._idgen_cluster_findings()
    RETURNS TABLE (severity text, node text, object text, finding text, hint text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    here constant jsonb := @helpers@._idgen_node_report();
    question constant text := format(
        'SELECT pg_catalog.jsonb_set(%1$s._idgen_node_report(), ''{findings}'',
                                     %1$s._idgen_check())', '@helpers@');
    timeout constant text := current_setting('citus.node_connection_timeout');
BEGIN
    IF (SELECT groupid FROM pg_dist_local_group) <> 0 THEN
        RETURN;
    END IF;
    RETURN QUERY SELECT f.severity, NULL, f.object, f.finding, f.hint
    FROM @helpers@._idgen_new_node_findings() AS f;
    PERFORM set_config('citus.node_connection_timeout', '5s', true);
    RETURN QUERY
    WITH workers AS (
        SELECT array_agg(nodename) AS names, array_agg(nodeport) AS ports,
               array_agg(question) AS questions
        FROM pg_dist_node WHERE noderole = 'primary' AND isactive AND groupid <> 0
    ), answers AS MATERIALIZED (
        SELECT node_name || ':' || node_port AS address, result,
               CASE WHEN success THEN result::jsonb END AS report
        FROM workers, master_run_on_worker(names, ports, questions, true)
    )
    SELECT 'warning', NULL, 'node ' || address, 'it could not be checked: ' || result,
           'Bring it back, or install this release of idgen there.'
    FROM answers WHERE report IS NULL

    UNION ALL
    SELECT f.severity, address, f.object, f.finding, f.hint
    FROM answers, jsonb_to_recordset(report -> 'findings')
        AS f (severity text, object text, finding text, hint text)

    UNION ALL
    SELECT 'error', NULL, 'shard ' || (report ->> 'shard'),
           'several nodes issue for it: ' || string_agg(address, ', ' ORDER BY address),
           'Unset idgen.shard_id on every node, so that each takes its group''s number; '
           'or give each a number of its own.'
    FROM (SELECT address, report FROM answers UNION ALL SELECT 'the coordinator', here) AS nodes
    WHERE report ->> 'shard' IS NOT NULL
    GROUP BY report ->> 'shard'
    HAVING count(*) > 1 AND NOT bool_and((report ->> 'is_leased')::boolean)

    UNION ALL
    SELECT 'error', NULL, key, 'the nodes have different IDs in this reference table',
           'Citus has filled the column on each node separately. Copy the rows into a temporary '
           'table, TRUNCATE this one, and insert them again.'
    FROM (SELECT report FROM answers UNION ALL SELECT here) AS nodes,
         jsonb_each_text(nullif(report -> 'lowest_ids', 'null'))
    GROUP BY key HAVING count(DISTINCT value) > 1

    UNION ALL
    SELECT 'warning', NULL, 'grants',
           format('the grant of %s is missing on %s', granted, string_agg(address, ', ')),
           format('Run SELECT run_command_on_workers(%L).', 'GRANT ' || granted)
    FROM answers, jsonb_array_elements_text(here -> 'grants') AS granted
    WHERE NOT report -> 'grants' ? granted
    GROUP BY granted;
    PERFORM set_config('citus.node_connection_timeout', timeout, true);
END
$$;
