# Generated from the schemas in crds/ by test/crds/generated.test.ts.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: consumers.millrace.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: millrace.dev
  scope: Namespaced
  names:
    kind: Consumer
    plural: consumers
    singular: consumer
    shortNames:
      - mconsumer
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
          jsonPath: .spec.streamName
        - name: Pending
          type: integer
          jsonPath: .status.pending
        - name: Unacked
          type: integer
          jsonPath: .status.unacked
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
          description: A durable position in a stream, from which clients pull messages or have them pushed.
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              required:
                - streamName
              x-kubernetes-validations:
                - rule: has(self.cluster) == has(oldSelf.cluster) && (!has(self.cluster) || self.cluster == oldSelf.cluster)
                  message: cannot be changed
                  fieldPath: .cluster
                - rule: has(self.account) == has(oldSelf.account) && (!has(self.account) || self.account == oldSelf.account)
                  message: cannot be changed
                  fieldPath: .account
                - rule: has(self.streamName) == has(oldSelf.streamName) && (!has(self.streamName) || self.streamName == oldSelf.streamName)
                  message: cannot be changed
                  fieldPath: .streamName
                - rule: has(self.deliverPolicy) == has(oldSelf.deliverPolicy) && (!has(self.deliverPolicy) || self.deliverPolicy == oldSelf.deliverPolicy)
                  message: cannot be changed
                  fieldPath: .deliverPolicy
                - rule: has(self.optStartSeq) == has(oldSelf.optStartSeq) && (!has(self.optStartSeq) || self.optStartSeq == oldSelf.optStartSeq)
                  message: cannot be changed
                  fieldPath: .optStartSeq
                - rule: has(self.optStartTime) == has(oldSelf.optStartTime) && (!has(self.optStartTime) || self.optStartTime == oldSelf.optStartTime)
                  message: cannot be changed
                  fieldPath: .optStartTime
                - rule: has(self.ackPolicy) == has(oldSelf.ackPolicy) && (!has(self.ackPolicy) || self.ackPolicy == oldSelf.ackPolicy)
                  message: cannot be changed
                  fieldPath: .ackPolicy
                - rule: has(self.replayPolicy) == has(oldSelf.replayPolicy) && (!has(self.replayPolicy) || self.replayPolicy == oldSelf.replayPolicy)
                  message: cannot be changed
                  fieldPath: .replayPolicy
                - rule: "(has(self.memStorage) ? self.memStorage : false) == (has(oldSelf.memStorage) ? oldSelf.memStorage : false)"
                  message: cannot be changed
                  fieldPath: .memStorage
                - rule: has(self.heartbeatInterval) == has(oldSelf.heartbeatInterval) && (!has(self.heartbeatInterval) || self.heartbeatInterval == oldSelf.heartbeatInterval)
                  message: cannot be changed
                  fieldPath: .heartbeatInterval
                - rule: "(has(self.flowControl) ? self.flowControl : false) == (has(oldSelf.flowControl) ? oldSelf.flowControl : false)"
                  message: cannot be changed
                  fieldPath: .flowControl
                - rule: "(has(self.maxWaiting) ? self.maxWaiting : 512) == (has(oldSelf.maxWaiting) ? oldSelf.maxWaiting : 512)"
                  message: cannot be changed
                  fieldPath: .maxWaiting
                - rule: has(self.deliverSubject) == has(oldSelf.deliverSubject)
                  message: "cannot be added or removed: a consumer stays push or pull"
                  fieldPath: .deliverSubject
                - rule: has(self.optStartSeq) == (self.deliverPolicy == 'byStartSequence')
                  message: "must be set with deliverPolicy: byStartSequence, and only then"
                  fieldPath: .optStartSeq
                - rule: has(self.optStartTime) == (self.deliverPolicy == 'byStartTime')
                  message: "must be set with deliverPolicy: byStartTime, and only then"
                  fieldPath: .optStartTime
                - rule: "!has(self.deadLetter) || !has(self.metadata) || !('millrace.dead_letter.subject' in self.metadata)"
                  message: cannot also be set in metadata, as millrace.dead_letter.subject
                  fieldPath: .deadLetter
                - rule: "!has(self.nakBackoff) || !has(self.metadata) || !('millrace.nak_backoff' in self.metadata)"
                  message: cannot also be set in metadata, as millrace.nak_backoff
                  fieldPath: .nakBackoff
                - rule: "!has(self.orderBy) || !has(self.metadata) || !('millrace.order_by' in self.metadata)"
                  message: cannot also be set in metadata, as millrace.order_by
                  fieldPath: .orderBy
                - rule: "!has(self.ignoreDelays) || !has(self.metadata) || !('millrace.ignore_delays' in self.metadata)"
                  message: cannot also be set in metadata, as millrace.ignore_delays
                  fieldPath: .ignoreDelays
                - rule: '!has(self.orderBy) || self.ackPolicy in ["explicit"]'
                  message: "needs ackPolicy: explicit"
                  fieldPath: .orderBy
                - rule: '!has(self.nakBackoff) || self.ackPolicy in ["explicit","all"]'
                  message: "needs ackPolicy: explicit or all"
                  fieldPath: .nakBackoff
                - rule: "!has(self.filterSubjects) || !has(self.filterSubject)"
                  message: cannot be set together with filterSubject
                  fieldPath: .filterSubjects
                - rule: "!has(self.deliverGroup) || has(self.deliverSubject)"
                  message: needs deliverSubject
                  fieldPath: .deliverGroup
                - rule: "!has(self.rateLimitBps) || has(self.deliverSubject)"
                  message: needs deliverSubject
                  fieldPath: .rateLimitBps
                - rule: "!has(self.heartbeatInterval) || has(self.deliverSubject)"
                  message: needs deliverSubject
                  fieldPath: .heartbeatInterval
                - rule: "!has(self.maxWaiting) || !has(self.deliverSubject)"
                  message: cannot be set together with deliverSubject
                  fieldPath: .maxWaiting
                - rule: "!has(self.maxRequestBatch) || !has(self.deliverSubject)"
                  message: cannot be set together with deliverSubject
                  fieldPath: .maxRequestBatch
                - rule: "!has(self.maxRequestMaxBytes) || !has(self.deliverSubject)"
                  message: cannot be set together with deliverSubject
                  fieldPath: .maxRequestMaxBytes
                - rule: "!has(self.maxRequestExpires) || !has(self.deliverSubject)"
                  message: cannot be set together with deliverSubject
                  fieldPath: .maxRequestExpires
                - rule: "!has(self.priorityGroups) || !has(self.deliverSubject)"
                  message: cannot be set together with deliverSubject
                  fieldPath: .priorityGroups
                - rule: "!has(self.pinnedTtl) || !has(self.deliverSubject)"
                  message: cannot be set together with deliverSubject
                  fieldPath: .pinnedTtl
                - rule: "!self.?flowControl.orValue(false) || has(self.heartbeatInterval)"
                  message: needs heartbeatInterval
                  fieldPath: .flowControl
              properties:
                streamName:
                  type: string
                  maxLength: 255
                  pattern: ^[^\s.*>/\\]+$
                  description: The stream that it reads, by its name on the brokers.
                durableName:
                  description: The consumer's name. The resource's name by default.
                  type: string
                  maxLength: 255
                  pattern: ^[^\s.*>/\\]+$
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
                  description: Whether deleting this resource keeps or deletes the consumer and its position.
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
                filterSubject:
                  description: The only subjects that it reads. All by default.
                  type: string
                  maxLength: 1024
                  pattern: ^(([^\s.>]|[^\s.]{2,})\.)*[^\s.]+$
                filterSubjects:
                  description: Several filters, none of which contains another.
                  type: array
                  items:
                    type: string
                    maxLength: 1024
                    pattern: ^(([^\s.>]|[^\s.]{2,})\.)*[^\s.]+$
                deliverPolicy:
                  default: all
                  description: Where in the stream it starts.
                  type: string
                  enum:
                    - all
                    - last
                    - new
                    - byStartSequence
                    - byStartTime
                    - lastPerSubject
                optStartSeq:
                  description: The first sequence, for byStartSequence.
                  type: integer
                  minimum: 1
                  maximum: 9007199254740991
                optStartTime:
                  description: The earliest time, for byStartTime.
                  type: string
                  maxLength: 64
                  pattern: ^(?:(?:\d\d[2468][048]|\d\d[13579][26]|\d\d0[48]|[02468][048]00|[13579][26]00)-02-29|\d{4}-(?:(?:0[13578]|1[02])-(?:0[1-9]|[12]\d|3[01])|(?:0[469]|11)-(?:0[1-9]|[12]\d|30)|(?:02)-(?:0[1-9]|1\d|2[0-8])))T(?:(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?(?:Z|([+-](?:[01]\d|2[0-3]):[0-5]\d)))$
                ackPolicy:
                  default: explicit
                  description: Whether an ack settles its own message or all up to it, none is needed, or flow control stands in.
                  type: string
                  enum:
                    - explicit
                    - all
                    - none
                    - flowControl
                ackWait:
                  description: How long to wait for an ack before delivering again. 30s by default.
                  type: string
                  maxLength: 64
                  pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h|d|w|y))+)$
                backoff:
                  description: The waits for an ack after the first, second and later deliveries, in place of ackWait.
                  type: array
                  items:
                    type: string
                    maxLength: 64
                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h|d|w|y))+)$
                nakBackoff:
                  description: The delays after the first, second and later plain naks of a message. The last one repeats.
                  minItems: 1
                  type: array
                  items:
                    type: string
                    maxLength: 64
                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h|d|w|y))+)$
                orderBy:
                  description: "Keeps at most one message of each key in flight, in order: subject, token:N or header:NAME."
                  type: string
                  maxLength: 300
                  pattern: ^(subject|token:[1-9][0-9]{0,2}|header:[!-9;-~]{1,255})$
                ignoreDelays:
                  description: Deliver a message that has a Millrace-Delay at once.
                  type: boolean
                deadLetter:
                  description: Where the messages go that it gives up on, in place of its stream's.
                  type: object
                  required:
                    - subject
                  properties:
                    subject:
                      type: string
                      maxLength: 1024
                      pattern: ^([^\s.*>]|[^\s.]{2,})(\.([^\s.*>]|[^\s.]{2,}))*$
                      description: Their new subject, which some stream must take.
                maxDeliver:
                  description: The most deliveries of one message. No limit by default.
                  type: integer
                  minimum: -1
                  maximum: 9007199254740991
                maxAckPending:
                  description: The most deliveries that may await an ack. 1000 by default; -1 is no limit.
                  type: integer
                  minimum: -1
                  maximum: 9007199254740991
                replayPolicy:
                  default: instant
                  description: Delivers as fast as it can, or at the pace at which the messages were stored.
                  type: string
                  enum:
                    - instant
                    - original
                sampleFreq:
                  description: The share of acks that are reported as metric events, such as 30%.
                  type: string
                  pattern: ^(100|[0-9]{1,2})%?$
                headersOnly:
                  description: Deliver headers and the size of the body, without the body.
                  type: boolean
                inactiveThreshold:
                  description: The brokers delete it after this long without clients, and the operator then creates it afresh.
                  type: string
                  maxLength: 64
                  pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h|d|w|y))+)$
                pauseUntil:
                  description: Delivers nothing before this time.
                  type: string
                  maxLength: 64
                  pattern: ^(?:(?:\d\d[2468][048]|\d\d[13579][26]|\d\d0[48]|[02468][048]00|[13579][26]00)-02-29|\d{4}-(?:(?:0[13578]|1[02])-(?:0[1-9]|[12]\d|3[01])|(?:0[469]|11)-(?:0[1-9]|[12]\d|30)|(?:02)-(?:0[1-9]|1\d|2[0-8])))T(?:(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?(?:Z|([+-](?:[01]\d|2[0-3]):[0-5]\d)))$
                replicas:
                  description: Reported to clients. Its state has the stream's replicas.
                  type: integer
                  minimum: 0
                  maximum: 5
                memStorage:
                  description: Reported to clients. Its state is kept with the stream's.
                  type: boolean
                deliverSubject:
                  description: Makes it a push consumer, which delivers to this subject.
                  type: string
                  maxLength: 1024
                  pattern: ^(([^\s.>]|[^\s.]{2,})\.)*[^\s.]+$
                deliverGroup:
                  description: "Push: the queue group that its subscribers are in."
                  type: string
                rateLimitBps:
                  description: "Push: the most bits that it delivers in a second."
                  type: integer
                  minimum: 0
                  maximum: 9007199254740991
                heartbeatInterval:
                  description: "Push: how often it signals that it is idle."
                  type: string
                  maxLength: 64
                  pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h|d|w|y))+)$
                flowControl:
                  description: "Push: wait for subscribers to keep up."
                  type: boolean
                maxWaiting:
                  description: "Pull: the most requests that may wait. 512 by default."
                  type: integer
                  minimum: 1
                  maximum: 9007199254740991
                maxRequestBatch:
                  description: "Pull: the most messages that one request may ask for."
                  type: integer
                  minimum: 0
                  maximum: 9007199254740991
                maxRequestMaxBytes:
                  description: "Pull: the most bytes that one request may ask for."
                  anyOf:
                    - type: integer
                    - type: string
                  x-kubernetes-int-or-string: true
                  pattern: ^[0-9]+(\.[0-9]+)?([kMGT]|[KMGT]i)?$
                  minimum: 0
                maxRequestExpires:
                  description: "Pull: the longest that one request may wait."
                  type: string
                  maxLength: 64
                  pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h|d|w|y))+)$
                priorityGroups:
                  description: "Pull: the groups that requests must name."
                  type: array
                  items:
                    type: string
                priorityPolicy:
                  description: "Pull: how the clients of a group are ranked."
                  type: string
                  enum:
                    - none
                    - overflow
                    - pinned_client
                    - prioritized
                pinnedTtl:
                  description: "Pull: how long a silent client stays pinned. 2m by default."
                  type: string
                  maxLength: 64
                  pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h|d|w|y))+)$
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
                pending:
                  description: "Its lag: how many matching messages were never delivered."
                  type: integer
                  maximum: 9007199254740991
                unacked:
                  description: How many deliveries await an ack.
                  type: integer
                  maximum: 9007199254740991
              default:
                observedGeneration: -1
          x-kubernetes-validations:
            - rule: has(self.spec.durableName) || self.metadata.name.matches(r'^[^.]{1,250}$')
              message: metadata.name cannot serve as the name on the brokers; set spec.durableName
            - rule: "(has(self.spec.durableName) ? self.spec.durableName : self.metadata.name) == (has(oldSelf.spec.durableName) ? oldSelf.spec.durableName : self.metadata.name)"
              message: cannot be changed
              fieldPath: .spec.durableName
