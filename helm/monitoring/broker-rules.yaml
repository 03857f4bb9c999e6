# Prometheus alert rules for Millrace's brokers. They expect the job "millrace", and tell clusters apart by the target
# labels "namespace" and "broker_cluster", which a single cluster can do without.
groups:
  - name: millrace-brokers
    rules:
      - alert: MillraceBrokerDown
        expr: up{job="millrace"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Prometheus cannot scrape the broker {{ $labels.instance }}.
          runbook_url: docs/alerts.md#millracebrokerdown
      - alert: MillraceBrokerAway
        expr: max by (namespace, broker_cluster) (millrace_cluster_brokers - millrace_cluster_brokers_online) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A broker cannot reach {{ $value }} of its peers.
          runbook_url: docs/alerts.md#millracebrokeraway
      - alert: MillraceBrokerNotReady
        expr: millrace_ready == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The broker {{ $labels.instance }} has not become ready.
          runbook_url: docs/alerts.md#millracebrokernotready
      - alert: MillraceCatalogLeaderless
        expr: max by (namespace, broker_cluster) (millrace_catalog_has_leader) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The catalog has no leader, so streams cannot be created, changed or deleted.
          runbook_url: docs/alerts.md#millracecatalogleaderless
      - alert: MillraceEventLoopStalls
        expr: millrace_event_loop_delay_max_seconds > 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The broker {{ $labels.instance }} keeps stalling, lately for {{ $value | humanizeDuration }}.
          runbook_url: docs/alerts.md#millraceeventloopstalls
      - alert: MillraceClientsCutOff
        expr: increase(millrace_slow_consumers_total[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: The broker {{ $labels.instance }} has disconnected clients that read too slowly.
          runbook_url: docs/alerts.md#millraceclientscutoff
      - alert: MillraceMetricsOverflow
        expr: millrace_metrics_overflow > 0
        for: 15m
        labels: { severity: info }
        annotations:
          summary: The broker {{ $labels.instance }} reports {{ $value }} {{ $labels.kind }}s without their names.
          runbook_url: docs/alerts.md#millracemetricsoverflow

  - name: millrace-storage
    rules:
      - alert: MillraceDiskFilling
        expr: millrace_disk_free_bytes / millrace_disk_size_bytes < 0.2
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The volume of {{ $labels.instance }} has {{ $value | humanizePercentage }} free.
          runbook_url: docs/alerts.md#millracediskfilling
      - alert: MillraceDiskFull
        expr: millrace_disk_full == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The volume of {{ $labels.instance }} is full, so its streams refuse publishes.
          runbook_url: docs/alerts.md#millracediskfull
      - alert: MillraceStoreNearLimit
        expr: millrace_store_reserved_bytes / millrace_store_limit_bytes > 0.9
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Streams take {{ $value | humanizePercentage }} of the {{ $labels.storage }} store of {{ $labels.instance }}.
          runbook_url: docs/alerts.md#millracestorenearlimit
      - alert: MillraceSlowSyncs
        expr: histogram_quantile(0.99, rate(millrace_sync_duration_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One sync in a hundred takes over {{ $value | humanizeDuration }} on {{ $labels.instance }}.
          runbook_url: docs/alerts.md#millraceslowsyncs
      - alert: MillraceSlowCommits
        expr: histogram_quantile(0.99, rate(millrace_commit_duration_seconds_bucket[5m])) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One commit in a hundred takes over {{ $value | humanizeDuration }} on {{ $labels.instance }}.
          runbook_url: docs/alerts.md#millraceslowcommits
      - alert: MillraceDamageFound
        # Most damage is found at a start, before the first scrape, where "increase" sees none.
        expr: |
          increase(millrace_damage_found_total[1h]) > 0
          or (millrace_damage_found_total > 0 and time() - process_start_time_seconds < 3600)
        labels: { severity: warning }
        annotations:
          summary: The broker {{ $labels.instance }} has found damaged files.
          runbook_url: docs/alerts.md#millracedamagefound
      - alert: MillraceDamageUnrepaired
        expr: millrace_stream_damaged > 0 or millrace_broken_replicas > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: The broker {{ $labels.instance }} has damage that it cannot repair.
          runbook_url: docs/alerts.md#millracedamageunrepaired

  - name: millrace-streams
    rules:
      - alert: MillraceStreamLeaderless
        expr: min by (namespace, broker_cluster, account, stream) (millrace_stream_leaderless) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The stream {{ $labels.stream }} has no leader, so it takes and delivers nothing.
          runbook_url: docs/alerts.md#millracestreamleaderless
      - alert: MillraceReplicasBehind
        expr: sum by (namespace, broker_cluster, follower) (min_over_time(millrace_replica_behind[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The broker {{ $labels.follower }} is behind with {{ $value }} of its replicas.
          runbook_url: docs/alerts.md#millracereplicasbehind
      - alert: MillraceFrequentElections
        expr: |
          sum by (namespace, broker_cluster, account, stream) (increase(millrace_stream_elections_total{stream!=""}[15m])) > 10
        labels: { severity: warning }
        annotations:
          summary: The stream {{ $labels.stream }} keeps changing its leader.
          runbook_url: docs/alerts.md#millracefrequentelections
      - alert: MillraceDeadLettersStuck
        expr: max by (namespace, broker_cluster, account, stream) (millrace_stream_dead_letters_stuck) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Dead letters cannot leave the stream {{ $labels.stream }}.
          runbook_url: docs/alerts.md#millracedeadlettersstuck
      - alert: MillraceOriginFailing
        expr: max by (namespace, broker_cluster, account, stream, origin) (millrace_origin_failing) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The stream {{ $labels.stream }} cannot copy from {{ $labels.origin }}.
          runbook_url: docs/alerts.md#millraceoriginfailing
      - alert: MillraceOriginBehind
        expr: max by (namespace, broker_cluster, account, stream, origin) (millrace_origin_lag_messages) > 10000
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The stream {{ $labels.stream }} is {{ $value | humanize }} messages behind {{ $labels.origin }}.
          runbook_url: docs/alerts.md#millraceoriginbehind

  # A consumer's series move with its stream's leader. Leaving the instance out keeps an alert through an election.
  - name: millrace-consumers
    rules:
      - alert: MillraceConsumerBehind
        expr: |
          max by (namespace, broker_cluster, account, stream, consumer) (
            millrace_consumer_lag_messages{consumer!=""} unless millrace_consumer_paused == 1
          ) > 10000
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The consumer {{ $labels.consumer }} of {{ $labels.stream }} is {{ $value | humanize }} messages behind.
          runbook_url: docs/alerts.md#millraceconsumerbehind
      - alert: MillraceConsumerStalled
        expr: |
          max by (namespace, broker_cluster, account, stream, consumer) (
            millrace_consumer_lag_messages{consumer!=""} unless millrace_consumer_paused == 1
          ) > 0
          and
          max by (namespace, broker_cluster, account, stream, consumer) (millrace_consumer_ack_floor_sequence)
          == max by (namespace, broker_cluster, account, stream, consumer) (millrace_consumer_ack_floor_sequence offset 5m)
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The consumer {{ $labels.consumer }} of {{ $labels.stream }} does not get past its oldest message.
          runbook_url: docs/alerts.md#millraceconsumerstalled
      - alert: MillraceManyRedeliveries
        expr: |
          sum by (namespace, broker_cluster, account, stream, consumer) (rate(millrace_consumer_redeliveries_total[5m]))
          / sum by (namespace, broker_cluster, account, stream, consumer) (rate(millrace_consumer_delivered_messages_total[5m]))
          > 0.25
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The consumer {{ $labels.consumer }} of {{ $labels.stream }} repeats {{ $value | humanizePercentage }} of its deliveries.
          runbook_url: docs/alerts.md#millracemanyredeliveries
      - alert: MillraceMessagesExhausted
        expr: |
          sum by (namespace, broker_cluster, account, stream, consumer) (increase(millrace_consumer_exhausted_messages_total[15m])) > 0
        labels: { severity: info }
        annotations:
          summary: The consumer {{ $labels.consumer }} of {{ $labels.stream }} has given up on messages.
          runbook_url: docs/alerts.md#millracemessagesexhausted
