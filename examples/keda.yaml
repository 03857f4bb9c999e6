# Scales workers on the lag of the consumer "billing" in courses.yaml. It needs KEDA, and a Prometheus that scrapes the
# brokers through the chart's PodMonitor. Put your own namespace, Prometheus and worker in.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: billing
spec:
  scaleTargetRef:
    name: billing
  minReplicaCount: 0
  maxReplicaCount: 20
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring.svc:9090
        # The series moves with the stream's leader, so look back over an election. Lag includes what is unacked, so
        # the last worker is not stopped in the middle of a message.
        query: |
          max(max_over_time(millrace_consumer_lag_messages{
            namespace="default", broker_cluster="default", account="$G", stream="COURSES", consumer="billing"
          }[1m]))
        # Messages of lag for each worker.
        threshold: "100"
        # Without this, a missing series would count as no lag, and stop every worker.
        ignoreNullValues: "false"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: billing
spec:
  # No "replicas": KEDA sets it, and each apply would set it back.
  selector:
    matchLabels: { app: billing }
  template:
    metadata:
      labels: { app: billing }
    spec:
      containers:
        - name: worker
          image: localhost/millrace:dev
          command: [sh, -c, "while true; do millrace consumer next COURSES billing || sleep 1; done"]
          envFrom:
            - secretRef: { name: millrace-default-client }
          env:
            - { name: NATS_CA, value: /etc/millrace/ca.crt }
          volumeMounts:
            - { name: client, mountPath: /etc/millrace, readOnly: true }
      volumes:
        - name: client
          secret: { secretName: millrace-default-client }
