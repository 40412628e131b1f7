SELECT seq, max_value, step, max_claim, greatest(min_value - 1, floor) AS floor
FROM _idgen.counters WHERE namespace = $1 AND name = $2
