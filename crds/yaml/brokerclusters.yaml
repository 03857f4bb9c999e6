# Generated from the schemas in crds/ by test/crds/generated.test.ts.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: brokerclusters.millrace.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: millrace.dev
  scope: Namespaced
  names:
    kind: BrokerCluster
    plural: brokerclusters
    singular: brokercluster
    shortNames:
      - mcluster
    categories:
      - millrace
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.minBrokers
          statusReplicasPath: .status.brokers
          labelSelectorPath: .status.selector
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Brokers
          type: integer
          jsonPath: .status.brokers
        - name: Available
          type: integer
          jsonPath: .status.readyBrokers
        - name: Leader
          type: string
          jsonPath: .status.leader
        - name: Image
          type: string
          jsonPath: .status.image
          priority: 1
        - name: URL
          type: string
          jsonPath: .status.url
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
          description: A set of brokers. What its spec leaves unset comes from the chart's values.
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
                - rule: '(has(self.storage) ? (has(self.storage.storageClassName) ? self.storage.storageClassName : "") : "") == (has(oldSelf.storage) ? (has(oldSelf.storage.storageClassName) ? oldSelf.storage.storageClassName : "") : "")'
                  message: cannot change its storageClassName
                  fieldPath: .storage
                - rule: "!has(self.maxBrokers) || self.maxBrokers >= self.?minBrokers.orValue(1)"
                  message: must be at least minBrokers
                  fieldPath: .maxBrokers
                - rule: "!has(self.backup) || has(self.backup.claimName) != has(self.backup.s3)"
                  message: must have either claimName or s3
                  fieldPath: .backup
                - rule: "!has(self.restoreFrom) || has(self.restoreFrom.claimName) != has(self.restoreFrom.s3)"
                  message: must have either claimName or s3
                  fieldPath: .restoreFrom
              properties:
                minBrokers:
                  description: The fewest brokers that it runs. `kubectl scale` sets it.
                  type: integer
                  minimum: 1
                  maximum: 99
                maxBrokers:
                  description: The most brokers that it grows to for its streams.
                  type: integer
                  minimum: 1
                  maximum: 99
                image:
                  description: The brokers' image. An edit restarts them, one at a time.
                  type: string
                  minLength: 1
                allowAnonymous:
                  description: Admit clients that have no credentials.
                  type: boolean
                storage:
                  description: Each broker's volume.
                  type: object
                  properties:
                    size:
                      description: The size of each claim. A larger one grows the claims in place; they cannot shrink.
                      anyOf:
                        - type: integer
                        - type: string
                      x-kubernetes-int-or-string: true
                      pattern: ^[0-9]+(\.[0-9]+)?([kMGT]|[KMGT]i)?$
                      minimum: 0
                    storageClassName:
                      description: The class of each claim.
                      type: string
                      maxLength: 253
                resources:
                  description: Each broker's resources. When set, it replaces the chart's as a whole.
                  type: object
                  properties:
                    requests:
                      description: What each broker is guaranteed.
                      type: object
                      properties:
                        cpu:
                          description: A broker is one event loop, and gains little from more than 2.
                          anyOf:
                            - type: integer
                            - type: string
                          x-kubernetes-int-or-string: true
                          pattern: ^([0-9]+(\.[0-9]+)?|[0-9]+m)$
                          minimum: 0
                        memory:
                          description: For caches, buffers and memory streams.
                          anyOf:
                            - type: integer
                            - type: string
                          x-kubernetes-int-or-string: true
                          pattern: ^[0-9]+(\.[0-9]+)?([kMGT]|[KMGT]i)?$
                          minimum: 0
                        ephemeral-storage:
                          description: For the container's log.
                          anyOf:
                            - type: integer
                            - type: string
                          x-kubernetes-int-or-string: true
                          pattern: ^[0-9]+(\.[0-9]+)?([kMGT]|[KMGT]i)?$
                          minimum: 0
                    limits:
                      description: What each broker may use.
                      type: object
                      properties:
                        cpu:
                          description: A broker is one event loop, and gains little from more than 2.
                          anyOf:
                            - type: integer
                            - type: string
                          x-kubernetes-int-or-string: true
                          pattern: ^([0-9]+(\.[0-9]+)?|[0-9]+m)$
                          minimum: 0
                        memory:
                          description: For caches, buffers and memory streams.
                          anyOf:
                            - type: integer
                            - type: string
                          x-kubernetes-int-or-string: true
                          pattern: ^[0-9]+(\.[0-9]+)?([kMGT]|[KMGT]i)?$
                          minimum: 0
                        ephemeral-storage:
                          description: For the container's log.
                          anyOf:
                            - type: integer
                            - type: string
                          x-kubernetes-int-or-string: true
                          pattern: ^[0-9]+(\.[0-9]+)?([kMGT]|[KMGT]i)?$
                          minimum: 0
                config:
                  description: Each broker's settings. An edit needs no restart, unless the field says so.
                  type: object
                  properties:
                    maxPayload:
                      description: The largest message that a client may publish. 1Mi by default, and at most 64Mi.
                      anyOf:
                        - type: integer
                        - type: string
                      x-kubernetes-int-or-string: true
                      pattern: ^[0-9]+(\.[0-9]+)?([kMGT]|[KMGT]i)?$
                      minimum: 0
                      x-kubernetes-validations:
                        - rule: '!quantity(string(self)).isGreaterThan(quantity("64Mi"))'
                          message: must be at most 64Mi
                    logLevel:
                      description: info by default.
                      type: string
                      enum:
                        - trace
                        - debug
                        - info
                        - warn
                        - error
                    maxConnections:
                      description: Of clients. 65536 by default.
                      type: integer
                      minimum: 1
                      maximum: 9007199254740991
                    maxSubscriptions:
                      description: Of one connection. No limit by default.
                      type: integer
                      minimum: 1
                      maximum: 9007199254740991
                    openMonitoring:
                      description: "What /metrics shows to anyone who reaches port 8222: sums, or also the names of accounts, streams and consumers. metrics where the chart has its PodMonitor, and otherwise totals."
                      type: string
                      enum:
                        - totals
                        - metrics
                    maxFileStore:
                      description: Disk for file streams. 90% of the volume by default.
                      anyOf:
                        - type: integer
                        - type: string
                      x-kubernetes-int-or-string: true
                      pattern: ^[0-9]+(\.[0-9]+)?([kMGT]|[KMGT]i)?$
                      minimum: 0
                    maxMemoryStore:
                      description: Memory for memory streams. A quarter of the memory limit by default, or of the request. Restarts.
                      anyOf:
                        - type: integer
                        - type: string
                      x-kubernetes-int-or-string: true
                      pattern: ^[0-9]+(\.[0-9]+)?([kMGT]|[KMGT]i)?$
                      minimum: 0
                    remotes:
                      description: "Where mirrors and sources may connect: HOST or HOST:PORT, with *.SUFFIX or * for many. Nowhere by default."
                      type: array
                      items:
                        type: string
                        maxLength: 260
                        pattern: ^(\*|(\*\.)?[-\w]+(\.[-\w]+)*|\[[0-9a-fA-F:]+\])(:[1-9][0-9]{0,4})?$
                    cacheSize:
                      description: Memory for messages read from disk. A sixteenth of the memory limit by default. Restarts.
                      anyOf:
                        - type: integer
                        - type: string
                      x-kubernetes-int-or-string: true
                      pattern: ^[0-9]+(\.[0-9]+)?([kMGT]|[KMGT]i)?$
                      minimum: 0
                healAfter:
                  description: How long a broker may be away before its replicas are rebuilt elsewhere, and its pod, if stuck, is replaced. 5m by default, 0 for never. An edit restarts the brokers.
                  type: string
                  maxLength: 64
                  pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h|d|w|y))+)$
                tls:
                  description: How clients connect. An edit needs no restart.
                  type: object
                  properties:
                    mode:
                      description: Whether clients must use TLS, may, or cannot. Required by default.
                      type: string
                      enum:
                        - Required
                        - Optional
                        - "Off"
                    extraNames:
                      description: For the operator's certificate, beside the Service's names.
                      maxItems: 32
                      type: array
                      items:
                        type: string
                        maxLength: 253
                        pattern: ^((\*\.)?[A-Za-z0-9]([-.A-Za-z0-9]*[A-Za-z0-9])?|[0-9A-Fa-f:]+)$
                    secretName:
                      description: A Secret with tls.crt, tls.key and perhaps ca.crt, as cert-manager writes it, to show clients instead.
                      type: string
                      minLength: 1
                      maxLength: 253
                amqp:
                  description: AMQP 0-9-1. Off by default.
                  type: object
                  properties:
                    enabled:
                      description: Open the port 5672, with the clients' TLS and logins. An edit restarts the brokers.
                      type: boolean
                    maxMessageSize:
                      description: The largest message that an AMQP client may publish. 16Mi by default, and at most 64Mi.
                      anyOf:
                        - type: integer
                        - type: string
                      x-kubernetes-int-or-string: true
                      pattern: ^[0-9]+(\.[0-9]+)?([kMGT]|[KMGT]i)?$
                      minimum: 0
                      x-kubernetes-validations:
                        - rule: '!quantity(string(self)).isGreaterThan(quantity("64Mi"))'
                          message: must be at most 64Mi
                pod:
                  description: Added to the brokers' pods. An edit restarts them.
                  type: object
                  x-kubernetes-validations:
                    - rule: '!has(self.labels) || self.labels.all(key, !key.startsWith("millrace.dev/"))'
                      message: cannot have a key that begins with millrace.dev/
                      fieldPath: .labels
                    - rule: '!has(self.annotations) || self.annotations.all(key, !key.startsWith("millrace.dev/"))'
                      message: cannot have a key that begins with millrace.dev/
                      fieldPath: .annotations
                  properties:
                    labels:
                      description: As in a pod; none may begin with millrace.dev/.
                      type: object
                      additionalProperties:
                        type: string
                      maxProperties: 64
                    annotations:
                      description: As in a pod; none may begin with millrace.dev/.
                      type: object
                      additionalProperties:
                        type: string
                      maxProperties: 64
                    nodeSelector:
                      description: As in a pod.
                      type: object
                      additionalProperties:
                        type: string
                      maxProperties: 64
                    affinity:
                      description: As in a pod. A podAntiAffinity replaces the preference for different nodes and zones.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    tolerations:
                      description: As in a pod.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    topologySpreadConstraints:
                      description: As in a pod.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    imagePullSecrets:
                      description: As in a pod.
                      type: array
                      items:
                        type: object
                        required:
                          - name
                        properties:
                          name:
                            type: string
                            minLength: 1
                    priorityClassName:
                      description: As in a pod.
                      type: string
                      minLength: 1
                      maxLength: 253
                service:
                  description: The clients' Service.
                  type: object
                  properties:
                    type:
                      description: ClusterIP by default.
                      type: string
                      enum:
                        - ClusterIP
                        - NodePort
                        - LoadBalancer
                    nodePort:
                      description: For the types NodePort and LoadBalancer.
                      type: integer
                      minimum: 1
                      maximum: 65535
                    annotations:
                      description: For a load balancer's controller.
                      type: object
                      additionalProperties:
                        type: string
                      maxProperties: 64
                    advertise:
                      description: The address that clients are told to reconnect to, in place of the pods'. An edit restarts the brokers.
                      type: string
                      maxLength: 260
                      pattern: ^([-.A-Za-z0-9]+|\[[0-9A-Fa-f:]+\])(:[0-9]{1,5})?$
                deletionPolicy:
                  default: Retain
                  description: Whether deleting this resource keeps or deletes the brokers' volume claims.
                  type: string
                  enum:
                    - Retain
                    - Delete
                backup:
                  description: Scheduled backups of all streams and consumers.
                  type: object
                  required:
                    - schedule
                  properties:
                    schedule:
                      type: string
                      maxLength: 256
                      pattern: ^(@[a-z]+( \S+)?|\S+( +\S+){4})$
                      description: When, as a CronJob takes it.
                    timeZone:
                      description: The schedule's time zone. Etc/UTC by default.
                      type: string
                      minLength: 1
                      maxLength: 64
                    keep:
                      description: How many backups stay. 7 by default.
                      type: integer
                      minimum: 1
                      maximum: 9007199254740991
                    suspend:
                      description: Start no backups by the schedule.
                      type: boolean
                    claimName:
                      description: A PersistentVolumeClaim in this namespace.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    s3:
                      description: An S3-compatible store.
                      type: object
                      required:
                        - endpoint
                        - bucket
                        - secretName
                      properties:
                        endpoint:
                          type: string
                          maxLength: 300
                          pattern: ^https?:\/\/[^\s/?#@$]+\/?$
                          description: The server's URL, such as https://s3.eu-west-1.amazonaws.com.
                        bucket:
                          type: string
                          pattern: ^[a-z0-9][-.a-z0-9]{1,61}[a-z0-9]$
                          description: It must exist.
                        region:
                          description: us-east-1 by default.
                          type: string
                          pattern: ^[-\w]{1,64}$
                        secretName:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          description: A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
                    path:
                      description: The folder in the claim or the bucket. NAMESPACE/NAME of this cluster by default.
                      type: string
                      maxLength: 512
                      pattern: ^\w[-.\w]*(\/\w[-.\w]*)*$
                    succeeds:
                      description: The id of another cluster, whose backups in this folder may be superseded and removed.
                      type: string
                      pattern: ^\w{1,64}$
                restoreFrom:
                  description: The backup that a cluster without streams starts from.
                  type: object
                  properties:
                    claimName:
                      description: A PersistentVolumeClaim in this namespace.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    s3:
                      description: An S3-compatible store.
                      type: object
                      required:
                        - endpoint
                        - bucket
                        - secretName
                      properties:
                        endpoint:
                          type: string
                          maxLength: 300
                          pattern: ^https?:\/\/[^\s/?#@$]+\/?$
                          description: The server's URL, such as https://s3.eu-west-1.amazonaws.com.
                        bucket:
                          type: string
                          pattern: ^[a-z0-9][-.a-z0-9]{1,61}[a-z0-9]$
                          description: It must exist.
                        region:
                          description: us-east-1 by default.
                          type: string
                          pattern: ^[-\w]{1,64}$
                        secretName:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          description: A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
                    path:
                      description: The folder in the claim or the bucket. NAMESPACE/NAME of this cluster by default.
                      type: string
                      maxLength: 512
                      pattern: ^\w[-.\w]*(\/\w[-.\w]*)*$
                    name:
                      description: The backup. The latest by default.
                      type: string
                      pattern: ^\d{8}-\d{6}-\d{3}$
              default:
                deletionPolicy: Retain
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
                clusterId:
                  description: Recorded once the brokers have founded their cluster.
                  type: string
                brokers:
                  description: How many pods it has.
                  type: integer
                  maximum: 9007199254740991
                readyBrokers:
                  description: How many of them have joined and caught up.
                  type: integer
                  maximum: 9007199254740991
                volumeBytes:
                  description: The size of its smallest claim.
                  type: integer
                  maximum: 9007199254740991
                selector:
                  description: The label of its pods.
                  type: string
                leader:
                  description: The broker that leads the catalog.
                  type: string
                image:
                  description: What all brokers last ran.
                  type: string
                nextImage:
                  description: What they are being restarted with.
                  type: string
                authorityExpires:
                  description: When the operator's CA ends. It is replaced well before.
                  type: string
                certificateExpires:
                  description: When the brokers' certificate ends. It is renewed well before.
                  type: string
                rotated:
                  description: The last value of millrace.dev/rotate that has been carried out.
                  type: string
                url:
                  description: Where clients connect.
                  type: string
                clientSecret:
                  description: The Secret with the clients' credentials.
                  type: string
                unmanaged:
                  description: Streams, and durable consumers as STREAM/NAME, that no resource names. At most 100 are listed.
                  type: array
                  items:
                    type: string
                backup:
                  description: How the backups went.
                  type: object
                  properties:
                    lastSuccess:
                      description: The newest backup.
                      type: object
                      required:
                        - time
                      properties:
                        time:
                          type: string
                          description: When it ended.
                        name:
                          description: What restoreFrom.name takes.
                          type: string
                        streams:
                          description: How many streams it holds.
                          type: integer
                          maximum: 9007199254740991
                        bytes:
                          description: Its size.
                          type: integer
                          maximum: 9007199254740991
                    lastFailure:
                      description: The newest backup that failed. It stays after a success.
                      type: object
                      required:
                        - time
                        - message
                      properties:
                        time:
                          type: string
                          description: When it failed.
                        message:
                          type: string
                          description: Why.
                restoredFrom:
                  description: Set once restoreFrom is dealt with, which happens only once.
                  type: object
                  properties:
                    name:
                      description: The backup.
                      type: string
                    succeeds:
                      description: The id of the cluster that had made the folder's latest backup.
                      type: string
                    skipped:
                      description: Nothing was restored, since the cluster had streams already.
                      type: boolean
                restoreBrokers:
                  description: How many brokers the pending restore needs.
                  type: integer
                  maximum: 9007199254740991
              default:
                observedGeneration: -1
          x-kubernetes-validations:
            - rule: self.metadata.name.matches(r'^[a-z0-9]([-a-z0-9]{0,41}[a-z0-9])?$')
              message: metadata.name must be at most 43 lower-case letters, digits and hyphens
            - fieldPath: .spec.storage.size
              message: cannot be less than the claims have
              rule: "!self.?spec.storage.size.hasValue() || !oldSelf.?status.volumeBytes.hasValue() || (oldSelf.?spec.storage.size.hasValue() && !quantity(string(self.spec.storage.size)).isLessThan(quantity(string(oldSelf.spec.storage.size)))) || quantity(string(self.spec.storage.size)).sub(oldSelf.status.volumeBytes).asApproximateFloat() >= 0.0"
