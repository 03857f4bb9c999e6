# Generated from the schemas in crds/ by test/crds/generated.test.ts.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: objectstores.millrace.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: millrace.dev
  scope: Namespaced
  names:
    kind: ObjectStore
    plural: objectstores
    singular: objectstore
    shortNames:
      - mobj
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
          description: A bucket of objects of any size, kept in the stream OBJ_<bucket>.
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
                - rule: has(self.cluster) == has(oldSelf.cluster) && (!has(self.cluster) || self.cluster == oldSelf.cluster)
                  message: cannot be changed
                  fieldPath: .cluster
                - rule: has(self.account) == has(oldSelf.account) && (!has(self.account) || self.account == oldSelf.account)
                  message: cannot be changed
                  fieldPath: .account
                - rule: has(self.storage) == has(oldSelf.storage) && (!has(self.storage) || self.storage == oldSelf.storage)
                  message: cannot be changed
                  fieldPath: .storage
              properties:
                bucket:
                  description: The bucket's name. The resource's name by default.
                  type: string
                  maxLength: 251
                  pattern: ^[-\w]+$
                ttl:
                  description: How long an object is kept. No limit by default.
                  type: string
                  maxLength: 64
                  pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h|d|w|y))+)$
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
                  description: Whether deleting this resource keeps or deletes the stored data.
                  type: string
                  enum:
                    - Retain
                    - Delete
                description:
                  description: A note for people.
                  type: string
                  maxLength: 4096
                metadata:
                  description: Free keys and values, for clients.
                  type: object
                  additionalProperties:
                    type: string
                storage:
                  default: file
                  description: Where the data is kept.
                  type: string
                  enum:
                    - file
                    - memory
                replicas:
                  default: 3
                  description: How many brokers hold a copy.
                  type: integer
                  minimum: 1
                  maximum: 5
                maxBytes:
                  description: The most that one copy holds. No limit by default.
                  anyOf:
                    - type: integer
                    - type: string
                  x-kubernetes-int-or-string: true
                  pattern: ^[0-9]+(\.[0-9]+)?([kMGT]|[KMGT]i)?$
                  minimum: -1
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
              default:
                cluster: default
                deletionPolicy: Retain
                storage: file
                replicas: 3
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
                consumers:
                  description: How many consumers the stream has, with a resource or without.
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
            - rule: has(self.spec.bucket) || self.metadata.name.matches(r'^[^.]{1,250}$')
              message: metadata.name cannot serve as the name on the brokers; set spec.bucket
            - rule: "(has(self.spec.bucket) ? self.spec.bucket : self.metadata.name) == (has(oldSelf.spec.bucket) ? oldSelf.spec.bucket : self.metadata.name)"
              message: cannot be changed
              fieldPath: .spec.bucket
