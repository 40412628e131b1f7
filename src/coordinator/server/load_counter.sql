SELECT seq::oid, max_value, step, max_claim
FROM @extschema@._idgen_counters WHERE namespace = $1 AND name = $2
