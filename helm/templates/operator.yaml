{{- $defaults := dict "image" (include "millrace.image" .) "imagePullPolicy" .Values.image.pullPolicy -}}
{{- /* The alerts and the dashboard need the names of streams and consumers. */ -}}
{{- if ((.Values.monitoring).podMonitor).enabled }}{{ $_ := set $defaults "config" (dict "openMonitoring" "metrics") }}{{ end -}}
{{- $pod := .Values.operator.pod | default dict -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "millrace.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "millrace.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.operator.replicas }}
  strategy:
    type: RollingUpdate
    # An operator that does not start leaves the old one in charge.
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels: {{- include "millrace.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "millrace.labels" . | fromYaml) ($pod.labels | default dict) | toYaml | nindent 8 }}
      {{- with $pod.annotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- with omit $pod "labels" "annotations" }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      {{- if not $pod.affinity }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "millrace.selector" . | nindent 20 }}
      {{- end }}
      serviceAccountName: {{ include "millrace.name" . }}
      enableServiceLinks: false
      securityContext: {{- include "millrace.podSecurity" . | nindent 8 }}
      containers:
        - name: operator
          image: {{ include "millrace.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [millrace-operator]
          args:
            - --cluster-defaults
            {{- /* Kubernetes expands $(NAME) in arguments, and reads $$ as $. */}}
            - {{ mergeOverwrite $defaults .Values.clusterDefaults | toJson | replace "$" "$$" | quote }}
            - --resync={{ .Values.operator.resync }}
            - --log-level={{ .Values.operator.logLevel }}
            - --health-port=8080
            - --lease={{ .Release.Namespace }}/{{ include "millrace.name" . }}
            {{- range .Values.namespaces }}
            - --namespace={{ . }}
            {{- end }}
            {{- if not .Values.createDefaultCluster }}
            - --no-default-cluster
            {{- end }}
            {{- with .Values.sharedCluster }}
            {{- if and $.Values.namespaces (not (has (dir .) $.Values.namespaces)) }}
            {{- fail (printf "sharedCluster is in %s, which namespaces must list" (dir .)) }}
            {{- end }}
            - --shared-cluster={{ . }}
            {{- end }}
            {{- if (.Values.networkPolicies).enabled }}
            - --network-policies
            - {{ include "millrace.networkSources" . | quote }}
            {{- end }}
          ports:
            - name: health
              containerPort: 8080
          startupProbe:
            httpGet: { path: /healthz, port: health }
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: { path: /healthz, port: health }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: health }
            periodSeconds: 2
            timeoutSeconds: 5
          resources: {{- toYaml .Values.operator.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext: {{- include "millrace.containerSecurity" . | nindent 12 }}
