apiVersion: v2
name: millrace
description: The operator of Millrace, a replicated message broker for NATS JetStream and AMQP clients
type: application
version: 0.1.0
appVersion: 0.1.0
# The resources' validation rules use CEL's optional fields.
kubeVersion: ">=1.30.0-0"
