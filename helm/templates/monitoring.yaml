{{- /* The first two need the Prometheus operator's CRDs. Without those they are left out, and NOTES.txt says so. */}}
{{- $name := include "millrace.name" . }}
{{- $podMonitor := (.Values.monitoring).podMonitor }}
{{- if and ($podMonitor).enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/PodMonitor") }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- include "millrace.monitoringMetadata" (list . (print .Release.Name "-brokers") $podMonitor.labels) | nindent 2 }}
spec:
  {{- with .Values.namespaces }}
  namespaceSelector: { matchNames: {{ toJson (uniq .) }} }
  {{- else }}
  namespaceSelector: { any: true }
  {{- end }}
  selector:
    matchLabels:
      app.kubernetes.io/name: millrace
      app.kubernetes.io/component: broker
  podMetricsEndpoints:
    # The plain port, which takes no token.
    - port: monitor
      {{- with $podMonitor.interval }}
      interval: {{ . }}
      {{- end }}
      relabelings:
        - { action: replace, targetLabel: job, replacement: millrace }
        - { action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_name] }
        - { action: replace, targetLabel: broker_cluster, sourceLabels: [__meta_kubernetes_pod_label_millrace_dev_cluster] }
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- include "millrace.monitoringMetadata" (list . $name $podMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "millrace.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: health
      {{- with $podMonitor.interval }}
      interval: {{ . }}
      {{- end }}
      relabelings:
        - { action: replace, targetLabel: job, replacement: millrace-operator }
        - { action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_name] }
{{- end }}

{{- $alerts := (.Values.monitoring).alerts }}
{{- if and ($alerts).enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/PrometheusRule") }}
{{- $groups := list }}
{{- $unknown := $alerts.without | default list }}
{{- range $path, $_ := .Files.Glob "monitoring/*-rules.yaml" }}
{{- range ($.Files.Get $path | fromYaml).groups }}
{{- $rules := list }}
{{- range .rules }}
{{- $unknown = without $unknown .alert }}
{{- $_ := set .annotations "runbook_url" (replace "docs/alerts.md" ($alerts.runbook | default "docs/alerts.md") .annotations.runbook_url) }}
{{- if not (has .alert ($alerts.without | default list)) }}{{ $rules = append $rules . }}{{ end }}
{{- end }}
{{- $groups = append $groups (dict "name" .name "rules" $rules) }}
{{- end }}
{{- end }}
{{- with $unknown }}{{ fail (printf "monitoring.alerts.without names %s, which the chart does not have" (join ", " .)) }}{{ end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "millrace.monitoringMetadata" (list . (print .Release.Name "-alerts") $alerts.labels) | nindent 2 }}
spec:
  groups: {{- toYaml $groups | nindent 4 }}
{{- end }}

{{- $grafana := (.Values.monitoring).grafana }}
{{- if ($grafana).enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "millrace.monitoringMetadata" (list . (print .Release.Name "-grafana") ($grafana.labels | default (dict "grafana_dashboard" "1"))) | nindent 2 }}
data:
  millrace.json: |
    {{- .Files.Get "monitoring/grafana.json" | nindent 4 }}
{{- end }}
