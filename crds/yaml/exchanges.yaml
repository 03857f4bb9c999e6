# Generated from the schemas in crds/ by test/crds/generated.test.ts.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: exchanges.millrace.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: millrace.dev
  scope: Namespaced
  names:
    kind: Exchange
    plural: exchanges
    singular: exchange
    shortNames:
      - mexchange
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
        - name: Type
          type: string
          jsonPath: .spec.type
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
          description: An AMQP exchange, with the bindings that lead to it from other exchanges.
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
                - rule: has(self.cluster) == has(oldSelf.cluster) && (!has(self.cluster) || self.cluster == oldSelf.cluster)
                  message: cannot be changed
                  fieldPath: .cluster
                - rule: has(self.account) == has(oldSelf.account) && (!has(self.account) || self.account == oldSelf.account)
                  message: cannot be changed
                  fieldPath: .account
                - rule: has(self.type) == has(oldSelf.type) && (!has(self.type) || self.type == oldSelf.type)
                  message: cannot be changed
                  fieldPath: .type
                - rule: has(self.durable) == has(oldSelf.durable) && (!has(self.durable) || self.durable == oldSelf.durable)
                  message: cannot be changed
                  fieldPath: .durable
                - rule: has(self.alternateExchange) == has(oldSelf.alternateExchange) && (!has(self.alternateExchange) || self.alternateExchange == oldSelf.alternateExchange)
                  message: cannot be changed
                  fieldPath: .alternateExchange
                - rule: "(has(self.autoDelete) ? self.autoDelete : false) == (has(oldSelf.autoDelete) ? oldSelf.autoDelete : false)"
                  message: cannot be changed
                  fieldPath: .autoDelete
                - rule: "(has(self.internal) ? self.internal : false) == (has(oldSelf.internal) ? oldSelf.internal : false)"
                  message: cannot be changed
                  fieldPath: .internal
                - rule: "(has(self.delayed) ? self.delayed : false) == (has(oldSelf.delayed) ? oldSelf.delayed : false)"
                  message: cannot be changed
                  fieldPath: .delayed
              properties:
                name:
                  description: The exchange's name. The resource's name by default.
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
                  description: Whether deleting this resource keeps or deletes the exchange, with every binding from it and to it.
                  type: string
                  enum:
                    - Retain
                    - Delete
                type:
                  default: direct
                  description: How it matches messages to bindings.
                  type: string
                  enum:
                    - direct
                    - fanout
                    - topic
                    - headers
                durable:
                  default: true
                  description: What a client must say when it declares it too.
                  type: boolean
                autoDelete:
                  description: Delete it when its last binding goes. The operator then creates it again.
                  type: boolean
                internal:
                  description: Take messages only from other exchanges.
                  type: boolean
                delayed:
                  description: Hold a message back for its x-delay. Clients declare this as x-delayed-message.
                  type: boolean
                alternateExchange:
                  description: Where a message goes that matches no binding.
                  type: string
                  maxLength: 255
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
                type: direct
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
              default:
                observedGeneration: -1
          x-kubernetes-validations:
            - rule: has(self.spec.name) || self.metadata.name.matches(r'^(.{1,3}$|[^a]|.[^m]|..[^q]|...[^.])')
              message: metadata.name cannot begin with amq.
            - rule: "(has(self.spec.name) ? self.spec.name : self.metadata.name) == (has(oldSelf.spec.name) ? oldSelf.spec.name : self.metadata.name)"
              message: cannot be changed
              fieldPath: .spec.name
