# A key-value bucket and an object store. Clients open them by name: "settings" and "uploads".
apiVersion: millrace.dev/v1
kind: KeyValue
metadata:
  name: settings
spec:
  history: 5
  maxValueSize: 64Ki
---
apiVersion: millrace.dev/v1
kind: ObjectStore
metadata:
  name: uploads
spec:
  ttl: 30d
  maxBytes: 1Gi
