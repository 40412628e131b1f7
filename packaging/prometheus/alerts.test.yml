# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: an error alerts after a minute, and a warning only when it lasts
    interval: 1m
    input_series:
      - {series: 'idgen_check_findings{datname="a", level="error", object="lease"}', values: 1x20}
      - {series: 'idgen_check_findings{datname="a", level="warning", object="fsync"}', values: 1x20}
    alert_rule_test:
      - {alertname: IdgenCheckError, eval_time: 0m, exp_alerts: []}
      - alertname: IdgenCheckError
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, datname: a, level: error, object: lease}
            exp_annotations:
              summary: a has an error about lease
              description: SELECT * FROM idgen_check() says what is wrong, and what to do.
      - {alertname: IdgenCheckWarning, eval_time: 14m, exp_alerts: []}
      - alertname: IdgenCheckWarning
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, datname: a, level: warning, object: fsync}
            exp_annotations:
              summary: a has a warning about fsync
              description: SELECT * FROM idgen_check() says what is wrong, and what to do.

  - name: new refusals alert, and old ones or a restart do not
    interval: 1m
    input_series:
      - {series: 'idgen_generator_refusals_total{datname="a", name="g"}', values: 0 0 3x10}
      - {series: 'idgen_range_refusals_total{datname="a", name="c"}', values: 0 0 1x10}
      - {series: 'idgen_generator_refusals_total{datname="restarted", name="g"}', values: 7 7 0x10}
    alert_rule_test:
      - alertname: IdgenRefusingIds
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, datname: a, name: g}
            exp_annotations:
              summary: g in a has refused to issue IDs
              description: Statements are failing. The server's log has each error, with a hint.
          - exp_labels: {severity: critical, datname: a, name: c}
            exp_annotations:
              summary: c in a has refused to issue IDs
              description: Statements are failing. The server's log has each error, with a hint.
      - {alertname: IdgenRefusingIds, eval_time: 10m, exp_alerts: []}

  - name: a lost coordinator and a short lease alert, and a database with neither does not
    interval: 1m
    input_series:
      - {series: 'idgen_health_coordinator_reachable{datname="a"}', values: 1 0 0}
      - {series: 'idgen_generator_lease_left_seconds{datname="a", shard="5"}', values: 41 41 12}
      - {series: 'idgen_health_coordinator_reachable{datname="alone"}', values: NaN NaN NaN}
      - {series: 'idgen_generator_lease_left_seconds{datname="alone", shard="6"}', values: NaN NaN NaN}
    alert_rule_test:
      - {alertname: IdgenCoordinatorUnreachable, eval_time: 1m, exp_alerts: []}
      - {alertname: IdgenLeaseExpiring, eval_time: 1m, exp_alerts: []}
      - alertname: IdgenCoordinatorUnreachable
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, datname: a}
            exp_annotations:
              summary: a cannot reach its coordinator
              description: It issues IDs until its ranges are used up or its lease expires.
      - alertname: IdgenLeaseExpiring
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, datname: a, shard: "5"}
            exp_annotations:
              summary: the lease of a on shard 5 is about to expire
              description: Snowflakes stop when it does. Check the coordinator and the network.

  - name: a counter with a week left alerts, and one with two months does not
    interval: 1m
    input_series:
      - {series: 'idgen_coordinator_values_remaining{name="week"}', values: 10080-1x120}
      - {series: 'idgen_coordinator_values_remaining{name="months"}', values: 86400-1x120}
    alert_rule_test:
      - alertname: IdgenCounterRunningOut
        eval_time: 2h
        exp_alerts:
          - exp_labels: {severity: warning, name: week}
            exp_annotations:
              summary: at this rate the counter week ends within 30 days
              description: Widen the columns that use it if need be, and raise max_value with range_alter().

  - name: two servers that issue for one shard alert
    interval: 1m
    input_series:
      - {series: 'idgen_generator_issued_total{instance="live", layout="idgen", shard="5"}', values: 0+9x20}
      - {series: 'idgen_generator_issued_total{instance="clone", layout="idgen", shard="5"}', values: 0+1x20}
    alert_rule_test:
      - alertname: IdgenShardUsedTwice
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, layout: idgen, shard: "5"}
            exp_annotations:
              summary: 2 databases issue snowflakes for shard 5
              description: Their IDs can be equal. Give each database a number of its own, or set idgen.lease = on.

  - name: a failover, or two generators of one database, is not a shard used twice
    interval: 1m
    input_series:
      - {series: 'idgen_generator_issued_total{instance="primary", shard="5"}', values: 0+9x10 stale}
      - {series: 'idgen_generator_issued_total{instance="standby", shard="5"}', values: 0x9 1+9x20}
      - {series: 'idgen_generator_issued_total{instance="other", name="a", shard="6"}', values: 0+9x30}
      - {series: 'idgen_generator_issued_total{instance="other", name="b", shard="6"}', values: 0+9x30}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="IdgenShardUsedTwice", alertstate="firing"}[30m])
        eval_time: 30m
        exp_samples: []

  - name: a database that stops reporting alerts
    interval: 1m
    input_series:
      - {series: 'idgen_health_status{datname="gone"}', values: 0 0 stale}
      - {series: 'idgen_health_status{datname="well"}', values: 0x10}
    alert_rule_test:
      - alertname: IdgenMetricsMissing
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, datname: gone}
            exp_annotations:
              summary: gone no longer reports on idgen
              description: Check the server and the exporter's log. Until then the other idgen alerts are blind to it.
