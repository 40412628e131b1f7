-- Which nodes have the setting $1 stored for this database, or for a role in it.
WITH peers AS (
    SELECT array_agg(nodename) AS names, array_agg(nodeport) AS ports, array_agg(format(
        'SELECT pg_catalog.count(*) FROM pg_catalog.pg_db_role_setting
         LEFT JOIN pg_catalog.pg_database d ON d.oid OPERATOR(pg_catalog.=) setdatabase
         WHERE %L OPERATOR(pg_catalog.=) ANY (setconfig)
           AND (datname IS NULL OR datname OPERATOR(pg_catalog.=) %L)',
        $1, current_database())) AS commands
    FROM pg_dist_node
    WHERE noderole = 'primary' AND isactive AND groupid <> (SELECT groupid FROM pg_dist_local_group)
)
SELECT count(*) FILTER (WHERE success) AS answered,
       count(*) FILTER (WHERE success AND result <> '0') AS with_it,
       EXISTS (SELECT FROM pg_db_role_setting LEFT JOIN pg_database d ON d.oid = setdatabase
               WHERE $1 = ANY (setconfig) AND (datname IS NULL OR datname = current_database())
              ) AS is_stored_here
FROM peers, master_run_on_worker(names, ports, commands, true)
