# Queries for postgres_exporter: prometheus-postgres-exporter --extend.query-path=queries.yml
# Its role needs pg_monitor, and idgen's schema on its search_path. A value that does not apply is NaN.

# These two need the same check, and the exporter runs them in either order. Whichever comes first leaves
# the result in a setting of its connection, and the other takes it from there.
idgen_health:
  query: |
    SELECT current_database() AS datname,
           array_position('{ok, warning, error}', health ->> 'status') - 1 AS status,
           (health #>> '{coordinator, reachable}')::bool AS coordinator_reachable,
           (health #>> '{coordinator, clock_skew_ms}')::float8 / 1000 AS coordinator_clock_skew_seconds
    FROM (SELECT CASE WHEN (kept ->> 'checked_at')::timestamptz BETWEEN now() - interval '5 s' AND now()
                      THEN (SELECT kept FROM set_config('idgen_exporter.health', '', false))
                      ELSE set_config('idgen_exporter.health', idgen_health()::text, false)::jsonb END AS health
          FROM (SELECT nullif(current_setting('idgen_exporter.health', true), '')::jsonb OFFSET 0) AS last (kept)
          OFFSET 0) AS scrape
  metrics:
    - datname: {usage: LABEL, description: The database}
    - status: {usage: GAUGE, description: "0 when all is well, 1 with a warning, 2 with an error"}
    - coordinator_reachable: {usage: GAUGE, description: Whether the coordinator answered when last asked}
    - coordinator_clock_skew_seconds: {usage: GAUGE, description: "How far this clock is ahead of the coordinator's"}

# A finding's text holds numbers that change, so it would make a poor label.
idgen_check:
  query: |
    SELECT current_database() AS datname, severity AS level, object, count(*) AS findings
    FROM (SELECT CASE WHEN (kept ->> 'checked_at')::timestamptz BETWEEN now() - interval '5 s' AND now()
                      THEN (SELECT kept FROM set_config('idgen_exporter.health', '', false))
                      ELSE set_config('idgen_exporter.health', idgen_health()::text, false)::jsonb END AS health
          FROM (SELECT nullif(current_setting('idgen_exporter.health', true), '')::jsonb OFFSET 0) AS last (kept)
          OFFSET 0) AS scrape,
         jsonb_to_recordset(health -> 'findings') AS finding (severity text, object text)
    GROUP BY severity, object
  metrics:
    - datname: {usage: LABEL, description: The database}
    - level: {usage: LABEL, description: warning or error}
    - object: {usage: LABEL, description: What the findings are about}
    - findings: {usage: GAUGE, description: Rows of idgen_check()}

idgen_generator:
  query: |
    SELECT current_database() AS datname, name, layout, shard_id::text AS shard,
           issued AS issued_total, waits AS waits_total, refusals AS refusals_total,
           reservations AS reservations_total,
           extract(epoch FROM clock_lead) AS clock_lead_seconds,
           extract(epoch FROM lease_left) AS lease_left_seconds
    FROM idgen_status WHERE kind = 'generator'
  metrics:
    - datname: {usage: LABEL, description: The database}
    - name: {usage: LABEL, description: The generator}
    - layout: {usage: LABEL, description: Its layout}
    - shard: {usage: LABEL, description: Its shard}
    - issued_total: {usage: COUNTER, description: Snowflakes issued}
    - waits_total: {usage: COUNTER, description: Times that a call had to wait}
    - refusals_total: {usage: COUNTER, description: Calls that were refused an ID}
    - reservations_total: {usage: COUNTER, description: Times that the ceiling was raised}
    - clock_lead_seconds: {usage: GAUGE, description: How far the last ID is ahead of the clock}
    - lease_left_seconds: {usage: GAUGE, description: Time left on the lease of its shard}

# The counters that this database takes values from with range_next(). To Prometheus, "counter" is a type.
idgen_range:
  query: |
    SELECT current_database() AS datname, name,
           issued AS issued_total, waits AS waits_total, refusals AS refusals_total,
           reservations AS reservations_total, values_in_hand
    FROM idgen_status WHERE kind = 'counter'
  metrics:
    - datname: {usage: LABEL, description: The database}
    - name: {usage: LABEL, description: The counter}
    - issued_total: {usage: COUNTER, description: Values issued}
    - waits_total: {usage: COUNTER, description: Times that a call had to wait}
    - refusals_total: {usage: COUNTER, description: Calls that were refused a value}
    - reservations_total: {usage: COUNTER, description: Ranges claimed}
    - values_in_hand: {usage: GAUGE, description: Values that this database can issue without the coordinator}

# These two have rows only on a coordinator. The label "namespace" is left to Kubernetes.
idgen_coordinator_values:
  query: |
    SELECT current_database() AS datname, namespace AS idgen_namespace, name, remaining
    FROM idgen_counters
  metrics:
    - datname: {usage: LABEL, description: The database}
    - idgen_namespace: {usage: LABEL, description: The idgen.namespace of the counter}
    - name: {usage: LABEL, description: The counter}
    - remaining: {usage: GAUGE, description: Values that have not been handed out}

idgen_coordinator:
  query: |
    SELECT current_database() AS datname, namespace AS idgen_namespace, state, count(*) AS leases
    FROM idgen_leases GROUP BY namespace, state
  metrics:
    - datname: {usage: LABEL, description: The database}
    - idgen_namespace: {usage: LABEL, description: The idgen.namespace of the leases}
    - state: {usage: LABEL, description: "held, expired, released or revoked"}
    - leases: {usage: GAUGE, description: Shard numbers in this state}
