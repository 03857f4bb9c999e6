{{- define "millrace.clusterRules" -}}
# Not left to a Role, which a namespace that is being deleted may lose before the finalizers are released.
- apiGroups: [millrace.dev]
  resources: [streams, consumers, keyvalues, objectstores, exchanges, queues, brokerclusters]
  verbs: [list, watch, patch]
- apiGroups: [millrace.dev]
  resources: [accounts]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
  {{- with .Values.namespaces }}
  resourceNames: {{ toJson . }}
  {{- end }}
# For a broker's zone, and whether its node is lost.
- apiGroups: [""]
  resources: [nodes]
  verbs: [get]
{{- end }}

{{- define "millrace.namespaceRules" -}}
- apiGroups: [millrace.dev]
  resources: [streams/status, consumers/status, keyvalues/status, objectstores/status, exchanges/status, queues/status, accounts/status, brokerclusters/status]
  verbs: [update]
{{- if and .Values.createDefaultCluster (not .Values.sharedCluster) }}
- apiGroups: [millrace.dev]
  resources: [brokerclusters]
  verbs: [create]
{{- end }}
# Secrets are reached only by name.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, create, patch, update, delete]
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [services, configmaps]
  verbs: [get, list, watch, create, patch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [get, list, watch, create, patch]
- apiGroups: [apps]
  resources: [statefulsets]
  verbs: [get, list, watch, create, patch]
- apiGroups: [batch]
  resources: [jobs, cronjobs]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [""]
  resources: [persistentvolumeclaims]
  verbs: [get, list, watch, create, patch, delete, deletecollection]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
{{- end }}

{{- define "millrace.leaseRules" -}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "millrace.name" . }}]
  verbs: [get, update]
{{- end }}

{{- $name := include "millrace.name" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "millrace.labels" . | nindent 4 }}
{{ include "millrace.grant" (dict "root" . "name" $name "rules" (include "millrace.clusterRules" .)) }}
{{ include "millrace.grant" (dict "root" . "name" (print $name "-lease") "namespace" .Release.Namespace "rules" (include "millrace.leaseRules" .)) }}
{{- range .Values.namespaces | uniq | default (list "") }}
{{ include "millrace.grant" (dict "root" $ "name" (print $name "-brokers") "namespace" . "rules" (include "millrace.namespaceRules" $)) }}
{{- end }}
