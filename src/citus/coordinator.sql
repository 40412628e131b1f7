-- A rule of pg_dist_authinfo for the node comes before one for all nodes, whose ID is 0.
SELECT nodename, nodeport, current_database()::text AS database, current_user::text AS role,
       current_setting('citus.node_conninfo') AS conninfo,
       coalesce((SELECT authinfo FROM pg_dist_authinfo a
                 WHERE rolename = current_user AND a.nodeid IN (n.nodeid, 0)
                 ORDER BY a.nodeid DESC LIMIT 1), '') AS authinfo
FROM pg_dist_node n WHERE groupid = 0 AND noderole = 'primary'
