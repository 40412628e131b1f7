-- Returns what each other node answers to the query $1.
WITH peers AS (
    SELECT array_agg(nodename) AS names, array_agg(nodeport) AS ports, array_agg($1) AS queries
    FROM pg_dist_node
    WHERE noderole = 'primary' AND isactive AND groupid <> (SELECT groupid FROM pg_dist_local_group)
)
SELECT result FROM peers, master_run_on_worker(names, ports, queries, true) WHERE success
