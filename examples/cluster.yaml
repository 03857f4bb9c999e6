# A cluster spelled out, and a stream on it. Every field of a BrokerCluster is optional.
apiVersion: millrace.dev/v1
kind: BrokerCluster
metadata:
  name: events
spec:
  minBrokers: 3
  maxBrokers: 7
  storage:
    size: 50Gi
  resources:
    requests: { cpu: 250m, memory: 512Mi }
    limits: { memory: 512Mi }
  config:
    maxPayload: 2Mi
    logLevel: info
---
apiVersion: millrace.dev/v1
kind: Stream
metadata:
  name: orders
spec:
  cluster: events
  subjects: ["orders.>"]
  replicas: 3
  maxBytes: 5Gi
  deletionPolicy: Retain
