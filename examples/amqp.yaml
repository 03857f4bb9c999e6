# A cluster with an AMQP port, and an order queue whose failures end up in a second queue.
# Clients take AMQP_URL from the Secret millrace-default-client.
# Without Kubernetes: millrace serve --amqp_port 5672 -f examples/amqp.yaml
apiVersion: millrace.dev/v1
kind: BrokerCluster
metadata:
  name: default
spec:
  amqp:
    enabled: true
---
apiVersion: millrace.dev/v1
kind: Exchange
metadata:
  name: shop
spec:
  type: topic
---
apiVersion: millrace.dev/v1
kind: Queue
metadata:
  name: orders
spec:
  type: quorum
  deliveryLimit: 5
  deadLetterExchange: ""
  deadLetterRoutingKey: orders.failed
  bindings:
    - source: shop
      routingKey: order.*
---
apiVersion: millrace.dev/v1
kind: Queue
metadata:
  name: orders.failed
spec:
  messageTtl: 14d
