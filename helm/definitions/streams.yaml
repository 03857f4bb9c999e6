# Generated from the schemas in crds/ by test/crds/generated.test.ts.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: streams.millrace.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: millrace.dev
  scope: Namespaced
  names:
    kind: Stream
    plural: streams
    singular: stream
    shortNames:
      - mstream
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
        - name: Lag
          type: integer
          jsonPath: .status.lag
          priority: 1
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
          description: A replicated log of the messages that are published to its subjects.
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
                - rule: "(has(self.firstSequence) ? self.firstSequence : 0) == (has(oldSelf.firstSequence) ? oldSelf.firstSequence : 0)"
                  message: cannot be changed
                  fieldPath: .firstSequence
                - rule: "(has(self.allowMsgCounter) ? self.allowMsgCounter : false) == (has(oldSelf.allowMsgCounter) ? oldSelf.allowMsgCounter : false)"
                  message: cannot be changed
                  fieldPath: .allowMsgCounter
                - rule: '(has(self.persistMode) ? self.persistMode : "default") == (has(oldSelf.persistMode) ? oldSelf.persistMode : "default")'
                  message: cannot be changed
                  fieldPath: .persistMode
                - rule: self.?sealed.orValue(false) || !oldSelf.?sealed.orValue(false)
                  message: cannot be turned off
                  fieldPath: .sealed
                - rule: self.?denyDelete.orValue(false) || !oldSelf.?denyDelete.orValue(false)
                  message: cannot be turned off
                  fieldPath: .denyDelete
                - rule: self.?denyPurge.orValue(false) || !oldSelf.?denyPurge.orValue(false)
                  message: cannot be turned off
                  fieldPath: .denyPurge
                - rule: self.?allowMsgTtl.orValue(false) || !oldSelf.?allowMsgTtl.orValue(false)
                  message: cannot be turned off
                  fieldPath: .allowMsgTtl
                - rule: self.?allowMsgSchedules.orValue(false) || !oldSelf.?allowMsgSchedules.orValue(false)
                  message: cannot be turned off
                  fieldPath: .allowMsgSchedules
                - rule: has(self.partitions) == has(oldSelf.partitions) && (!has(self.partitions) || self.partitions == oldSelf.partitions)
                  message: cannot be changed
                  fieldPath: .partitions
                - rule: '(has(self.partitionBy) ? self.partitionBy : "subject") == (has(oldSelf.partitionBy) ? oldSelf.partitionBy : "subject")'
                  message: cannot be changed
                  fieldPath: .partitionBy
                - rule: "!has(self.partitionBy) || has(self.partitions)"
                  message: needs partitions
                  fieldPath: .partitionBy
                - rule: "!has(self.partitions) || !has(self.mirror)"
                  message: cannot be set together with mirror
                  fieldPath: .partitions
                - rule: "!has(self.partitions) || !has(self.sources)"
                  message: cannot be set together with sources
                  fieldPath: .partitions
                - rule: "!has(self.firstSequence) || !has(self.mirror)"
                  message: cannot be set together with mirror
                  fieldPath: .firstSequence
                - rule: "!self.?allowMsgCounter.orValue(false) || !has(self.mirror)"
                  message: cannot be turned on together with mirror
                  fieldPath: .allowMsgCounter
                - rule: "!self.?allowMsgSchedules.orValue(false) || !has(self.sources)"
                  message: cannot be turned on together with sources
                  fieldPath: .allowMsgSchedules
                - rule: "!self.?allowBatched.orValue(false) || !has(self.partitions)"
                  message: cannot be turned on together with partitions
                  fieldPath: .allowBatched
                - rule: "!has(self.metadata) || self.metadata.all(key, !key.startsWith('millrace.remote.'))"
                  message: cannot hold millrace.remote.* keys, which come from remote and its Secret
                  fieldPath: .metadata
                - rule: "!has(self.sources) || !has(self.mirror)"
                  message: cannot be set together with mirror
                  fieldPath: .sources
                - rule: "!has(self.mirror) || has(oldSelf.mirror)"
                  message: cannot be added later
                  fieldPath: .mirror
                - rule: "!has(self.sources) || self.sources.all(a, !has(a.remote) || self.sources.all(b, !has(b.remote) || a.remote.name != b.remote.name || a.remote == b.remote))"
                  message: cannot have different remotes under one remote.name
                  fieldPath: .sources
                - rule: "!has(self.deadLetter) || !has(self.metadata) || !('millrace.dead_letter.subject' in self.metadata)"
                  message: cannot also be set in metadata, as millrace.dead_letter.subject
                  fieldPath: .deadLetter
                - rule: "!has(self.partitions) || !has(self.metadata) || !('millrace.partitions' in self.metadata)"
                  message: cannot also be set in metadata, as millrace.partitions
                  fieldPath: .partitions
                - rule: "!has(self.partitionBy) || !has(self.metadata) || !('millrace.partition_by' in self.metadata)"
                  message: cannot also be set in metadata, as millrace.partition_by
                  fieldPath: .partitionBy
                - rule: "!self.?allowMsgSchedules.orValue(false) || (self.discard == 'old' && !self.?allowMsgCounter.orValue(false))"
                  message: "needs discard: old, and no allowMsgCounter"
                  fieldPath: .allowMsgSchedules
                - rule: "!self.?allowMsgSchedules.orValue(false) || !has(self.partitions) || (!has(self.subjectTransform) && ((has(self.partitionBy) ? self.partitionBy : 'subject').startsWith('token')))"
                  message: needs any partitions to be by token, with no subjectTransform
                  fieldPath: .allowMsgSchedules
                - rule: "!self.?allowMsgCounter.orValue(false) || !has(self.partitions) || (!has(self.subjectTransform) && ((has(self.partitionBy) ? self.partitionBy : 'subject').startsWith('subject') || (has(self.partitionBy) ? self.partitionBy : 'subject').startsWith('token')))"
                  message: needs any partitions to be by subject or token, with no subjectTransform
                  fieldPath: .allowMsgCounter
                - rule: (self.retention == 'workqueue') == (oldSelf.retention == 'workqueue')
                  message: cannot be changed to or from workqueue
                  fieldPath: .retention
                - rule: "!self.?discardPerSubject.orValue(false) || (self.discard == 'new' && self.?maxMsgsPerSubject.orValue(0) > 0)"
                  message: "needs discard: new and a maxMsgsPerSubject"
                  fieldPath: .discardPerSubject
                - rule: self.?persistMode.orValue('') != 'async' || (self.storage == 'file' && self.replicas == 1)
                  message: "async needs storage: file and replicas: 1"
                  fieldPath: .persistMode
              properties:
                name:
                  description: The stream's name. The resource's name by default.
                  type: string
                  maxLength: 255
                  pattern: ^[^\s.*>/\\]+$
                subjects:
                  description: The subjects whose messages it stores; no other stream may take them. Its name by default, unless it has sources.
                  type: array
                  items:
                    type: string
                    maxLength: 1024
                    pattern: ^(([^\s.>]|[^\s.]{2,})\.)*[^\s.]+$
                retention:
                  default: limits
                  description: Keeps a message until a limit removes it, until every consumer has acked it, or until one has.
                  type: string
                  enum:
                    - limits
                    - interest
                    - workqueue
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
                maxMsgs:
                  description: The most messages that it holds. No limit by default.
                  type: integer
                  minimum: -1
                  maximum: 9007199254740991
                maxMsgsPerSubject:
                  description: The most messages on one subject. No limit by default.
                  type: integer
                  minimum: -1
                  maximum: 9007199254740991
                maxMsgSize:
                  description: The largest message that it takes. No limit by default.
                  anyOf:
                    - type: integer
                    - type: string
                  x-kubernetes-int-or-string: true
                  pattern: ^[0-9]+(\.[0-9]+)?([kMGT]|[KMGT]i)?$
                  minimum: -1
                maxAge:
                  description: How long a message is kept. No limit by default.
                  type: string
                  maxLength: 64
                  pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h|d|w|y))+)$
                maxConsumers:
                  description: The most consumers that it has. No limit by default.
                  type: integer
                  minimum: -1
                  maximum: 9007199254740991
                discard:
                  default: old
                  description: At a limit, drops the oldest message or refuses the new.
                  type: string
                  enum:
                    - old
                    - new
                discardPerSubject:
                  description: Refuse new messages at the limit per subject too.
                  type: boolean
                duplicateWindow:
                  description: How long a Nats-Msg-Id is remembered. 2m by default, or maxAge if that is shorter.
                  type: string
                  maxLength: 64
                  pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h|d|w|y))+)$
                noAck:
                  description: Do not answer publishes.
                  type: boolean
                sealed:
                  description: Refuse every publish, delete and purge.
                  type: boolean
                denyDelete:
                  description: Refuse requests to delete a message.
                  type: boolean
                denyPurge:
                  description: Refuse requests to purge.
                  type: boolean
                allowRollup:
                  description: Let a message with a Nats-Rollup header replace earlier ones.
                  type: boolean
                allowDirect:
                  description: Serve direct gets.
                  type: boolean
                mirrorDirect:
                  description: Let a mirror answer direct gets for its origin. One in the same cluster follows its origin's allowDirect.
                  type: boolean
                allowMsgTtl:
                  description: Let a message set its own lifetime with a Nats-TTL header.
                  type: boolean
                subjectDeleteMarkerTtl:
                  description: Leaves a marker for this long when a subject's last message expires.
                  type: string
                  maxLength: 64
                  pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h|d|w|y))+)$
                allowMsgCounter:
                  description: Make each subject a counter, which Nats-Incr headers add to.
                  type: boolean
                allowAtomicPublish:
                  description: Take batches that are stored whole or not at all.
                  type: boolean
                allowBatched:
                  description: Take fast batches, which are acknowledged in bulk.
                  type: boolean
                allowMsgSchedules:
                  description: Let a message with a Nats-Schedule header produce others, later or repeatedly. Implies allowRollup.
                  type: boolean
                compression:
                  description: Whether the files are compressed. none by default.
                  type: string
                  enum:
                    - none
                    - s2
                persistMode:
                  description: async acknowledges a message before it is on disk, and needs one file replica.
                  type: string
                  enum:
                    - default
                    - async
                firstSequence:
                  description: The sequence of the first message. 1 by default.
                  type: integer
                  minimum: 0
                  maximum: 9007199254740991
                consumerLimits:
                  description: Defaults, which are also caps, for its consumers.
                  type: object
                  properties:
                    inactiveThreshold:
                      description: For a consumer's inactiveThreshold.
                      type: string
                      maxLength: 64
                      pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h|d|w|y))+)$
                    maxAckPending:
                      description: For a consumer's maxAckPending.
                      type: integer
                      minimum: 0
                      maximum: 9007199254740991
                subjectTransform:
                  description: Rewrites a message's subject before it is stored.
                  type: object
                  required:
                    - dest
                  properties:
                    source:
                      default: ">"
                      description: Which subjects to rewrite.
                      type: string
                      maxLength: 1024
                      pattern: ^(([^\s.>]|[^\s.]{2,})\.)*[^\s.]+$
                    dest:
                      type: string
                      minLength: 1
                      maxLength: 1024
                      description: What they become.
                republish:
                  description: Publishes each message again once it is stored.
                  type: object
                  required:
                    - destination
                  properties:
                    source:
                      default: ">"
                      description: Which stored messages to republish.
                      type: string
                      maxLength: 1024
                      pattern: ^(([^\s.>]|[^\s.]{2,})\.)*[^\s.]+$
                    destination:
                      type: string
                      minLength: 1
                      maxLength: 1024
                      description: The subject to republish them on.
                    headersOnly:
                      description: Leave the bodies out.
                      type: boolean
                deadLetter:
                  description: Where its rejected, exhausted, expired and overflowing messages go.
                  type: object
                  required:
                    - subject
                  properties:
                    subject:
                      type: string
                      maxLength: 1024
                      pattern: ^([^\s.*>]|[^\s.]{2,})(\.([^\s.*>]|[^\s.]{2,}))*$
                      description: Their new subject, which some stream must take.
                partitions:
                  description: Spreads its subjects over this many streams, NAME-0 and so on, each with the limits given here.
                  type: integer
                  minimum: 1
                  maximum: 64
                partitionBy:
                  description: "What picks a message's partition: subject, token:N or header:NAME. subject by default."
                  type: string
                  maxLength: 300
                  pattern: ^(subject|token:[1-9][0-9]{0,2}|header:[!-9;-~]{1,255})$
                mirror:
                  description: Makes it a copy with the same sequences and times, which takes no publishes. Removing this promotes it, and only then do its subjects, batches, schedules and markers apply.
                  type: object
                  required:
                    - name
                  x-kubernetes-validations:
                    - rule: "!has(self.optStartTime) || !has(self.optStartSeq)"
                      message: cannot be set together with optStartSeq
                      fieldPath: .optStartTime
                    - rule: "!has(self.subjectTransforms) || !has(self.filterSubject)"
                      message: cannot be set together with filterSubject
                      fieldPath: .subjectTransforms
                    - rule: "!has(self.remote) || !has(self.externalApiPrefix)"
                      message: cannot be set together with externalApiPrefix
                      fieldPath: .remote
                    - rule: "!has(self.externalDeliverPrefix) || has(self.externalApiPrefix)"
                      message: needs externalApiPrefix
                      fieldPath: .externalDeliverPrefix
                    - rule: has(self.name) == has(oldSelf.name) && (!has(self.name) || self.name == oldSelf.name)
                      message: cannot be changed
                      fieldPath: .name
                    - rule: has(self.optStartSeq) == has(oldSelf.optStartSeq) && (!has(self.optStartSeq) || self.optStartSeq == oldSelf.optStartSeq)
                      message: cannot be changed
                      fieldPath: .optStartSeq
                    - rule: has(self.optStartTime) == has(oldSelf.optStartTime) && (!has(self.optStartTime) || self.optStartTime == oldSelf.optStartTime)
                      message: cannot be changed
                      fieldPath: .optStartTime
                    - rule: has(self.filterSubject) == has(oldSelf.filterSubject) && (!has(self.filterSubject) || self.filterSubject == oldSelf.filterSubject)
                      message: cannot be changed
                      fieldPath: .filterSubject
                    - rule: has(self.subjectTransforms) == has(oldSelf.subjectTransforms) && (!has(self.subjectTransforms) || self.subjectTransforms == oldSelf.subjectTransforms)
                      message: cannot be changed
                      fieldPath: .subjectTransforms
                    - rule: has(self.consumer) == has(oldSelf.consumer) && (!has(self.consumer) || self.consumer == oldSelf.consumer)
                      message: cannot be changed
                      fieldPath: .consumer
                    - rule: has(self.externalApiPrefix) == has(oldSelf.externalApiPrefix) && (!has(self.externalApiPrefix) || self.externalApiPrefix == oldSelf.externalApiPrefix)
                      message: cannot be changed
                      fieldPath: .externalApiPrefix
                    - rule: has(self.externalDeliverPrefix) == has(oldSelf.externalDeliverPrefix) && (!has(self.externalDeliverPrefix) || self.externalDeliverPrefix == oldSelf.externalDeliverPrefix)
                      message: cannot be changed
                      fieldPath: .externalDeliverPrefix
                    - rule: has(self.remote) == has(oldSelf.remote) && (!has(self.remote) || self.remote.name == oldSelf.remote.name)
                      message: cannot be added, removed or renamed
                      fieldPath: .remote
                  properties:
                    name:
                      type: string
                      maxLength: 255
                      pattern: ^[^\s.*>/\\]+$
                      description: The stream or bucket to copy, by its name on the brokers.
                    optStartSeq:
                      description: The first sequence to copy.
                      type: integer
                      minimum: 1
                      maximum: 9007199254740991
                    optStartTime:
                      description: The earliest time to copy.
                      type: string
                      maxLength: 64
                      pattern: ^(?:(?:\d\d[2468][048]|\d\d[13579][26]|\d\d0[48]|[02468][048]00|[13579][26]00)-02-29|\d{4}-(?:(?:0[13578]|1[02])-(?:0[1-9]|[12]\d|3[01])|(?:0[469]|11)-(?:0[1-9]|[12]\d|30)|(?:02)-(?:0[1-9]|1\d|2[0-8])))T(?:(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?(?:Z|([+-](?:[01]\d|2[0-3]):[0-5]\d)))$
                    filterSubject:
                      description: The only subjects to copy.
                      type: string
                      maxLength: 1024
                      pattern: ^(([^\s.>]|[^\s.]{2,})\.)*[^\s.]+$
                    subjectTransforms:
                      description: Several filters, each of which may rewrite its subjects.
                      maxItems: 256
                      type: array
                      items:
                        type: object
                        properties:
                          source:
                            default: ">"
                            description: Which subjects to copy.
                            type: string
                            maxLength: 1024
                            pattern: ^(([^\s.>]|[^\s.]{2,})\.)*[^\s.]+$
                          dest:
                            description: What they become. Unchanged by default.
                            type: string
                            minLength: 1
                            maxLength: 1024
                    consumer:
                      description: A durable consumer of the origin to read through.
                      type: object
                      required:
                        - name
                        - deliverSubject
                      properties:
                        name:
                          type: string
                          maxLength: 255
                          pattern: ^[^\s.*>/\\]+$
                          description: Its name.
                        deliverSubject:
                          type: string
                          maxLength: 1024
                          pattern: ^([^\s.*>]|[^\s.]{2,})(\.([^\s.*>]|[^\s.]{2,}))*$
                          description: The subject that it delivers to.
                    externalApiPrefix:
                      description: Where another account's JetStream API is imported.
                      type: string
                      maxLength: 1024
                      pattern: ^([^\s.*>]|[^\s.]{2,})(\.([^\s.*>]|[^\s.]{2,}))*$
                    externalDeliverPrefix:
                      description: Where that account's deliveries are imported.
                      type: string
                      maxLength: 1024
                      pattern: ^([^\s.*>]|[^\s.]{2,})(\.([^\s.*>]|[^\s.]{2,}))*$
                    remote:
                      description: "The other cluster that has the stream: Millrace or nats-server."
                      type: object
                      required:
                        - url
                      properties:
                        url:
                          type: string
                          maxLength: 4096
                          pattern: ^(nats|tls):\/\/([-\w.]+|\[[0-9a-fA-F:]+\])(:[1-9][0-9]{0,4})?(, ?(nats|tls):\/\/([-\w.]+|\[[0-9a-fA-F:]+\])(:[1-9][0-9]{0,4})?){0,15}$
                          description: Its servers, with commas between them. The cluster's config.remotes must allow them.
                        secretName:
                          description: The Secret, in this namespace, with the login and the CA.
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        name:
                          default: origin
                          description: Tells a stream's remotes apart.
                          type: string
                          maxLength: 64
                          pattern: ^[-\w]+$
                        domain:
                          description: The JetStream domain to address there.
                          type: string
                          maxLength: 255
                          pattern: ^[^\s.*>/\\]+$
                        tlsFirst:
                          description: Begin with the TLS handshake, for servers that have handshake_first.
                          type: boolean
                        consumers:
                          description: "Whose positions are carried over: by default those of the consumers that exist here too. all also copies the others."
                          type: string
                          enum:
                            - declared
                            - all
                            - none
                sources:
                  description: Others whose messages it stores beside its own. Each has the fields of a Stream's mirror but remote.consumers, and may be edited.
                  maxItems: 128
                  type: array
                  items:
                    type: object
                    required:
                      - name
                    x-kubernetes-validations:
                      - rule: "!has(self.optStartTime) || !has(self.optStartSeq)"
                        message: cannot be set together with optStartSeq
                        fieldPath: .optStartTime
                      - rule: "!has(self.subjectTransforms) || !has(self.filterSubject)"
                        message: cannot be set together with filterSubject
                        fieldPath: .subjectTransforms
                      - rule: "!has(self.remote) || !has(self.externalApiPrefix)"
                        message: cannot be set together with externalApiPrefix
                        fieldPath: .remote
                      - rule: "!has(self.externalDeliverPrefix) || has(self.externalApiPrefix)"
                        message: needs externalApiPrefix
                        fieldPath: .externalDeliverPrefix
                    properties:
                      name:
                        type: string
                        maxLength: 255
                        pattern: ^[^\s.*>/\\]+$
                        description: The stream or bucket to copy, by its name on the brokers.
                      optStartSeq:
                        description: The first sequence to copy.
                        type: integer
                        minimum: 1
                        maximum: 9007199254740991
                      optStartTime:
                        description: The earliest time to copy.
                        type: string
                        maxLength: 64
                        pattern: ^(?:(?:\d\d[2468][048]|\d\d[13579][26]|\d\d0[48]|[02468][048]00|[13579][26]00)-02-29|\d{4}-(?:(?:0[13578]|1[02])-(?:0[1-9]|[12]\d|3[01])|(?:0[469]|11)-(?:0[1-9]|[12]\d|30)|(?:02)-(?:0[1-9]|1\d|2[0-8])))T(?:(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?(?:Z|([+-](?:[01]\d|2[0-3]):[0-5]\d)))$
                      filterSubject:
                        description: The only subjects to copy.
                        type: string
                        maxLength: 1024
                        pattern: ^(([^\s.>]|[^\s.]{2,})\.)*[^\s.]+$
                      subjectTransforms:
                        description: Several filters, each of which may rewrite its subjects.
                        maxItems: 256
                        type: array
                        items:
                          type: object
                          properties:
                            source:
                              default: ">"
                              description: Which subjects to copy.
                              type: string
                              maxLength: 1024
                              pattern: ^(([^\s.>]|[^\s.]{2,})\.)*[^\s.]+$
                            dest:
                              description: What they become. Unchanged by default.
                              type: string
                              minLength: 1
                              maxLength: 1024
                      consumer:
                        description: A durable consumer of the origin to read through.
                        type: object
                        required:
                          - name
                          - deliverSubject
                        properties:
                          name:
                            type: string
                            maxLength: 255
                            pattern: ^[^\s.*>/\\]+$
                            description: Its name.
                          deliverSubject:
                            type: string
                            maxLength: 1024
                            pattern: ^([^\s.*>]|[^\s.]{2,})(\.([^\s.*>]|[^\s.]{2,}))*$
                            description: The subject that it delivers to.
                      externalApiPrefix:
                        description: Where another account's JetStream API is imported.
                        type: string
                        maxLength: 1024
                        pattern: ^([^\s.*>]|[^\s.]{2,})(\.([^\s.*>]|[^\s.]{2,}))*$
                      externalDeliverPrefix:
                        description: Where that account's deliveries are imported.
                        type: string
                        maxLength: 1024
                        pattern: ^([^\s.*>]|[^\s.]{2,})(\.([^\s.*>]|[^\s.]{2,}))*$
                      remote:
                        description: "The other cluster that has the stream: Millrace or nats-server."
                        type: object
                        required:
                          - url
                        properties:
                          url:
                            type: string
                            maxLength: 4096
                            pattern: ^(nats|tls):\/\/([-\w.]+|\[[0-9a-fA-F:]+\])(:[1-9][0-9]{0,4})?(, ?(nats|tls):\/\/([-\w.]+|\[[0-9a-fA-F:]+\])(:[1-9][0-9]{0,4})?){0,15}$
                            description: Its servers, with commas between them. The cluster's config.remotes must allow them.
                          secretName:
                            description: The Secret, in this namespace, with the login and the CA.
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          name:
                            default: origin
                            description: Tells a stream's remotes apart.
                            type: string
                            maxLength: 64
                            pattern: ^[-\w]+$
                          domain:
                            description: The JetStream domain to address there.
                            type: string
                            maxLength: 255
                            pattern: ^[^\s.*>/\\]+$
                          tlsFirst:
                            description: Begin with the TLS handshake, for servers that have handshake_first.
                            type: boolean
              default:
                retention: limits
                cluster: default
                deletionPolicy: Retain
                storage: file
                replicas: 3
                discard: old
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
                lag:
                  description: How many messages it has yet to copy. Unset unless every origin answers.
                  type: integer
                  maximum: 9007199254740991
                origins:
                  description: Its mirror, or each of its sources.
                  type: array
                  items:
                    type: object
                    required:
                      - name
                    properties:
                      name:
                        type: string
                        description: The stream, after its remote and a slash if it has one.
                      lag:
                        description: How many of its messages are yet to be copied, while it answers.
                        type: integer
                        maximum: 9007199254740991
                      error:
                        description: Why it cannot be read.
                        type: string
                secretVersions:
                  description: The versions of its remotes' Secrets that the brokers have.
                  type: string
                partitions:
                  description: Each partition, if it has any. leader is then unset, and inSync is the worst one's.
                  type: array
                  items:
                    type: object
                    required:
                      - stream
                      - leader
                      - inSync
                      - messages
                    properties:
                      stream:
                        type: string
                        description: Its name on the brokers.
                      leader:
                        type: string
                        description: The pod that leads it.
                      inSync:
                        type: string
                        description: How many of its replicas have caught up, of how many.
                      messages:
                        type: integer
                        maximum: 9007199254740991
                        description: How many messages it holds.
              default:
                observedGeneration: -1
          x-kubernetes-validations:
            - rule: has(self.spec.name) || self.metadata.name.matches(r'^[^.]{1,250}$')
              message: metadata.name cannot serve as the name on the brokers; set spec.name
            - rule: "(has(self.spec.name) ? self.spec.name : self.metadata.name) == (has(oldSelf.spec.name) ? oldSelf.spec.name : self.metadata.name)"
              message: cannot be changed
              fieldPath: .spec.name
