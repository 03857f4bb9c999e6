# Prometheus alert rules for Millrace's operator. Leave them out where there is none: the first would always fire.
groups:
  - name: millrace-operator
    rules:
      - alert: MillraceOperatorAbsent
        expr: absent(millrace_operator_leader == 1)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: No operator is acting, so edits of resources wait and lost brokers are not replaced.
          runbook_url: docs/alerts.md#millraceoperatorabsent
      - alert: MillraceOperatorWatchFailing
        expr: count by (namespace, instance) (millrace_operator_watch_up == 0)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The operator {{ $labels.instance }} cannot watch {{ $value }} types of objects.
          runbook_url: docs/alerts.md#millraceoperatorwatchfailing
      - alert: MillraceReconcileErrors
        expr: sum by (namespace, kind) (rate(millrace_operator_steps_total{outcome="error"}[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The operator keeps failing to reconcile a {{ $labels.kind }}.
          runbook_url: docs/alerts.md#millracereconcileerrors
      - alert: MillraceResourceNotReady
        expr: max by (namespace, kind, reason) (millrace_operator_resources{ready="False"}) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} of kind {{ $labels.kind }} are not Ready, with the reason {{ $labels.reason }}."
          runbook_url: docs/alerts.md#millraceresourcenotready
