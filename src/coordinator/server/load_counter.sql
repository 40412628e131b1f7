SELECT seq::oid, max_value, step, max_claim
FROM @state@.counters WHERE namespace = $1 AND name = $2
