SELECT groupid, EXISTS (SELECT FROM pg_dist_node) AS is_listed,
       EXISTS (SELECT FROM pg_dist_node n WHERE n.groupid <> here.groupid) AS has_peers
FROM pg_dist_local_group here
