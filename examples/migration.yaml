# Copies a stream and a consumer's position from nats-server or another Millrace. It needs a login there:
#   kubectl create secret generic old-nats --from-literal=NATS_USER=... --from-literal=NATS_PASSWORD=...
#   kubectl label secret old-nats millrace.dev/remote=true
apiVersion: millrace.dev/v1
kind: BrokerCluster
metadata:
  name: default
spec:
  config:
    remotes: ["nats.legacy.svc:4222"]
---
apiVersion: millrace.dev/v1
kind: Stream
metadata:
  name: invoices
spec:
  name: INVOICES
  subjects: ["invoices.>"] # Taken from the promotion on.
  mirror: # Remove this to promote the stream.
    name: INVOICES
    remote:
      url: nats://nats.legacy.svc:4222
      secretName: old-nats
---
# Until the promotion it follows the position of its namesake there.
apiVersion: millrace.dev/v1
kind: Consumer
metadata:
  name: accounting
spec:
  streamName: INVOICES
