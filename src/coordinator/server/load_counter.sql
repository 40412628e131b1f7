-- Through JSON, since the table of 0.1.0 has no column "floor".
SELECT seq::oid, max_value, step, max_claim,
       greatest(min_value - 1, (to_jsonb(c) ->> 'floor')::bigint) AS floor
FROM @state@.counters c WHERE namespace = $1 AND name = $2
