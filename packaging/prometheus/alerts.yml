# Alert rules over the metrics of queries.yml. List this file under rule_files in prometheus.yml.
groups:
  - name: idgen
    rules:
      - alert: IdgenCheckError
        expr: idgen_check_findings{level="error"} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.datname }} has an error about {{ $labels.object }}"
          description: SELECT * FROM idgen_check() says what is wrong, and what to do.

      - alert: IdgenCheckWarning
        expr: idgen_check_findings{level="warning"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.datname }} has a warning about {{ $labels.object }}"
          description: SELECT * FROM idgen_check() says what is wrong, and what to do.

      - alert: IdgenRefusingIds
        expr: increase(idgen_generator_refusals_total[5m]) > 0 or increase(idgen_range_refusals_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.name }} in {{ $labels.datname }} has refused to issue IDs"
          description: Statements are failing. The server's log has each error, with a hint.

      - alert: IdgenCoordinatorUnreachable
        expr: idgen_health_coordinator_reachable == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.datname }} cannot reach its coordinator"
          description: It issues IDs until its ranges are used up or its lease expires.

      # A third of the default idgen.lease_duration: two renewals have failed. Scale it with that setting.
      - alert: IdgenLeaseExpiring
        expr: idgen_generator_lease_left_seconds < 20
        labels: {severity: critical}
        annotations:
          summary: "the lease of {{ $labels.datname }} on shard {{ $labels.shard }} is about to expire"
          description: Snowflakes stop when it does. Check the coordinator and the network.

      - alert: IdgenCounterRunningOut
        expr: predict_linear(idgen_coordinator_values_remaining[6h], 30 * 86400) < 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "at this rate the counter {{ $labels.name }} ends within 30 days"
          description: Widen the columns that use it if need be, and raise max_value with range_alter().

      # No single server can see this. It takes each job for one application, whose IDs must all differ.
      # A standby issues nothing, and the overlap at a failover is shorter than the "for".
      - alert: IdgenShardUsedTwice
        expr: |
          count by (job, layout, shard) (
            count by (job, layout, shard, instance, server, datname) (
              increase(idgen_generator_issued_total{shard!=""}[5m]) > 0
            )
          ) > 1
        for: 6m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} databases issue snowflakes for shard {{ $labels.shard }}"
          description: Their IDs can be equal. Give each database a number of its own, or set idgen.lease = on.

      - alert: IdgenMetricsMissing
        expr: max_over_time(idgen_health_status[1d]) unless idgen_health_status
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.datname }} no longer reports on idgen"
          description: Check the server and the exporter's log. Until then the other idgen alerts are blind to it.
