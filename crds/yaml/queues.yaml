# Generated from the schemas in crds/ by test/crds/generated.test.ts.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queues.millrace.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: millrace.dev
  scope: Namespaced
  names:
    kind: Queue
    plural: queues
    singular: queue
    shortNames:
      - mqueue
    categories:
      - millrace
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Stream
          type: string
          jsonPath: .status.stream
        - name: Leader
          type: string
          jsonPath: .status.leader
        - name: In-Sync
          type: string
          jsonPath: .status.inSync
        - name: Messages
          type: integer
          jsonPath: .status.messages
        - name: Bytes
          type: integer
          jsonPath: .status.bytes
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: An AMQP queue with the bindings that lead to it, kept in the stream AMQP_<name>.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              x-kubernetes-validations:
                - rule: '!has(self.name) || !self.name.startsWith("amq.")'
                  message: cannot begin with amq.
                  fieldPath: .name
                - rule: "!has(self.deadLetterRoutingKey) || has(self.deadLetterExchange)"
                  message: needs deadLetterExchange
                  fieldPath: .deadLetterRoutingKey
                - rule: self.type != "quorum" || (self.durable && !self.?autoDelete.orValue(false))
                  message: can be quorum only if durable and without autoDelete
                  fieldPath: .type
                - rule: has(self.cluster) == has(oldSelf.cluster) && (!has(self.cluster) || self.cluster == oldSelf.cluster)
                  message: cannot be changed
                  fieldPath: .cluster
                - rule: has(self.account) == has(oldSelf.account) && (!has(self.account) || self.account == oldSelf.account)
                  message: cannot be changed
                  fieldPath: .account
                - rule: "(has(self.autoDelete) ? self.autoDelete : false) == (has(oldSelf.autoDelete) ? oldSelf.autoDelete : false)"
                  message: cannot be changed
                  fieldPath: .autoDelete
                - rule: has(self.type) == has(oldSelf.type) && (!has(self.type) || self.type == oldSelf.type)
                  message: cannot be changed
                  fieldPath: .type
                - rule: has(self.durable) == has(oldSelf.durable) && (!has(self.durable) || self.durable == oldSelf.durable)
                  message: cannot be changed
                  fieldPath: .durable
                - rule: has(self.messageTtl) == has(oldSelf.messageTtl) && (!has(self.messageTtl) || self.messageTtl == oldSelf.messageTtl)
                  message: cannot be changed
                  fieldPath: .messageTtl
                - rule: has(self.expires) == has(oldSelf.expires) && (!has(self.expires) || self.expires == oldSelf.expires)
                  message: cannot be changed
                  fieldPath: .expires
                - rule: has(self.maxLength) == has(oldSelf.maxLength) && (!has(self.maxLength) || self.maxLength == oldSelf.maxLength)
                  message: cannot be changed
                  fieldPath: .maxLength
                - rule: has(self.maxLengthBytes) == has(oldSelf.maxLengthBytes) && (!has(self.maxLengthBytes) || self.maxLengthBytes == oldSelf.maxLengthBytes)
                  message: cannot be changed
                  fieldPath: .maxLengthBytes
                - rule: has(self.overflow) == has(oldSelf.overflow) && (!has(self.overflow) || self.overflow == oldSelf.overflow)
                  message: cannot be changed
                  fieldPath: .overflow
                - rule: has(self.deliveryLimit) == has(oldSelf.deliveryLimit) && (!has(self.deliveryLimit) || self.deliveryLimit == oldSelf.deliveryLimit)
                  message: cannot be changed
                  fieldPath: .deliveryLimit
                - rule: has(self.maxPriority) == has(oldSelf.maxPriority) && (!has(self.maxPriority) || self.maxPriority == oldSelf.maxPriority)
                  message: cannot be changed
                  fieldPath: .maxPriority
                - rule: has(self.singleActiveConsumer) == has(oldSelf.singleActiveConsumer) && (!has(self.singleActiveConsumer) || self.singleActiveConsumer == oldSelf.singleActiveConsumer)
                  message: cannot be changed
                  fieldPath: .singleActiveConsumer
                - rule: has(self.deadLetterExchange) == has(oldSelf.deadLetterExchange) && (!has(self.deadLetterExchange) || self.deadLetterExchange == oldSelf.deadLetterExchange)
                  message: cannot be changed
                  fieldPath: .deadLetterExchange
                - rule: has(self.deadLetterRoutingKey) == has(oldSelf.deadLetterRoutingKey) && (!has(self.deadLetterRoutingKey) || self.deadLetterRoutingKey == oldSelf.deadLetterRoutingKey)
                  message: cannot be changed
                  fieldPath: .deadLetterRoutingKey
                - rule: has(self.deadLetterStrategy) == has(oldSelf.deadLetterStrategy) && (!has(self.deadLetterStrategy) || self.deadLetterStrategy == oldSelf.deadLetterStrategy)
                  message: cannot be changed
                  fieldPath: .deadLetterStrategy
              properties:
                name:
                  description: The queue's name. The resource's name by default.
                  type: string
                  maxLength: 255
                  pattern: ^[^\r\n]+$
                cluster:
                  default: default
                  description: "The BrokerCluster that holds it: a name in this namespace, or namespace/name."
                  type: string
                  maxLength: 107
                  pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?[/])?[a-z0-9]([-a-z0-9]{0,41}[a-z0-9])?$
                account:
                  description: The Account that it belongs to. Unless set, the default account, or on another namespace's cluster the one Account that admits it.
                  type: string
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                deletionPolicy:
                  default: Retain
                  description: Whether deleting this resource keeps or deletes the queue, with its messages and bindings.
                  type: string
                  enum:
                    - Retain
                    - Delete
                description:
                  description: A note for people.
                  type: string
                  maxLength: 4096
                replicas:
                  default: 3
                  description: How many brokers hold a copy.
                  type: integer
                  minimum: 1
                  maximum: 5
                placement:
                  description: Which brokers may hold a copy.
                  type: object
                  properties:
                    cluster:
                      description: The name that the brokers give their cluster.
                      type: string
                    tags:
                      description: Tags that a broker must all have.
                      type: array
                      items:
                        type: string
                compression:
                  description: Compress the files.
                  type: boolean
                autoDelete:
                  description: Delete it when its last consumer goes. The operator then creates it again.
                  type: boolean
                type:
                  default: classic
                  description: x-queue-type. Both are replicated.
                  type: string
                  enum:
                    - classic
                    - quorum
                durable:
                  default: true
                  description: What a client must say when it declares it too.
                  type: boolean
                messageTtl:
                  description: "x-message-ttl: how long a message may wait."
                  type: string
                  maxLength: 64
                  pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h|d|w|y))+)$
                expires:
                  description: "x-expires: delete it when it has been unused for so long. The operator then creates it again."
                  type: string
                  maxLength: 64
                  pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h|d|w|y))+)$
                maxLength:
                  description: "x-max-length: how many messages may be ready."
                  type: integer
                  minimum: 0
                  maximum: 9007199254740991
                maxLengthBytes:
                  description: "x-max-length-bytes: how large their bodies may be in all."
                  anyOf:
                    - type: integer
                    - type: string
                  x-kubernetes-int-or-string: true
                  pattern: ^[0-9]+(\.[0-9]+)?([kMGT]|[KMGT]i)?$
                  minimum: 0
                overflow:
                  description: "x-overflow: what happens at those limits. Unset, the oldest go."
                  type: string
                  enum:
                    - drop-head
                    - reject-publish
                    - reject-publish-dlx
                deliveryLimit:
                  description: "x-delivery-limit: how often a message may be returned, or -1 for any number."
                  type: integer
                  minimum: -1
                  maximum: 2147483648
                maxPriority:
                  description: "x-max-priority: the highest priority that counts."
                  type: integer
                  minimum: 0
                  maximum: 255
                singleActiveConsumer:
                  description: "x-single-active-consumer: deliver to one consumer at a time."
                  type: boolean
                deadLetterExchange:
                  description: 'x-dead-letter-exchange: where dead letters go. "" is the default exchange.'
                  type: string
                  maxLength: 255
                deadLetterRoutingKey:
                  description: "x-dead-letter-routing-key: replaces their own key."
                  type: string
                  maxLength: 255
                deadLetterStrategy:
                  description: "x-dead-letter-strategy: with at-least-once, a dead letter waits for a queue that is full."
                  type: string
                  enum:
                    - at-most-once
                    - at-least-once
                bindings:
                  description: Where its messages come from. Bindings that clients make are left alone.
                  type: array
                  items:
                    type: object
                    required:
                      - source
                    properties:
                      source:
                        type: string
                        maxLength: 255
                        pattern: ^[^\r\n]+$
                        description: The exchange's name on the brokers, which may be one of theirs, such as amq.topic.
                      routingKey:
                        description: The key, or for a topic exchange the pattern. Empty by default.
                        type: string
                        maxLength: 255
                      arguments:
                        description: "For a headers exchange: x-match, and the headers to match, as strings, numbers or booleans."
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
              default:
                cluster: default
                deletionPolicy: Retain
                replicas: 3
                type: classic
                durable: true
            status:
              type: object
              properties:
                observedGeneration:
                  description: The generation of the spec that this status is about.
                  type: integer
                  maximum: 9007199254740991
                conditions:
                  description: Ready, and while it is false either Reconciling (it will pass) or Stalled (it needs an edit).
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                        maximum: 9007199254740991
                      lastTransitionTime:
                        type: string
                appliedGeneration:
                  description: The last generation of the spec that the brokers have taken.
                  type: integer
                  maximum: 9007199254740991
                cluster:
                  description: The cluster that holds it, if that is in another namespace.
                  type: string
                account:
                  description: The account that holds it, unless that is the default one.
                  type: string
                stream:
                  description: The stream's name on the brokers, once it has been created or adopted.
                  type: string
                replicas:
                  description: The spec's replica count, once that many have been in sync.
                  type: integer
                  maximum: 9007199254740991
                leader:
                  description: The pod that leads the stream.
                  type: string
                inSync:
                  description: How many replicas have caught up, of how many.
                  type: string
                messages:
                  description: How many messages the stream holds.
                  type: integer
                  maximum: 9007199254740991
                bytes:
                  description: Their size.
                  type: integer
                  maximum: 9007199254740991
                deadLetters:
                  description: The dead letters that have yet to reach their target, if any.
                  type: object
                  required:
                    - waiting
                    - bytes
                  properties:
                    waiting:
                      type: integer
                      maximum: 9007199254740991
                      description: How many.
                    bytes:
                      type: integer
                      maximum: 9007199254740991
                      description: Their size.
                    problem:
                      description: Why their target does not take them.
                      type: string
              default:
                observedGeneration: -1
          x-kubernetes-validations:
            - rule: has(self.spec.name) || self.metadata.name.matches(r'^(.{1,3}$|[^a]|.[^m]|..[^q]|...[^.])')
              message: metadata.name cannot begin with amq.
            - rule: "(has(self.spec.name) ? self.spec.name : self.metadata.name) == (has(oldSelf.spec.name) ? oldSelf.spec.name : self.metadata.name)"
              message: cannot be changed
              fieldPath: .spec.name
