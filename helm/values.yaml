# The operator and the brokers run the same image. None is published: build it from the Dockerfile.
image:
  repository: localhost/millrace
  tag: dev
  pullPolicy: IfNotPresent

# Whether the chart installs and upgrades the CRDs. Uninstalling never removes them.
installCRDs: true

# The namespaces to serve, which must exist. The operator gets a Role in each. Empty for all.
namespaces: []

# Whether a Stream, bucket, Queue or Exchange in a namespace without brokers brings up the BrokerCluster "default".
createDefaultCluster: true

# A BrokerCluster, as namespace/name, that such a resource uses instead, if an Account there admits its namespace.
sharedCluster: ""

networkPolicies:
  # Gives the operator and each cluster a NetworkPolicy. Only a cluster's brokers then reach its peer port, and only
  # the operator and its backup jobs its admin API.
  enabled: false
  # Who may reach the client ports, and who the metrics ports, each as the "from" of a NetworkPolicy. Empty for everyone.
  clients: []
  metrics: []

# The first two are for the Prometheus operator, and are left out on a cluster without its CRDs. Their labels must be
# those that your Prometheus selects, such as "release: kube-prometheus-stack".
monitoring:
  podMonitor:
    # Scrapes the brokers and the operator. It also makes "metrics" the default of clusterDefaults.config.openMonitoring,
    # which shows the names of accounts, streams and consumers to whoever networkPolicies.metrics lets in.
    enabled: false
    labels: {}
    # Empty for Prometheus's own.
    interval: ""
  alerts:
    enabled: false
    labels: {}
    # What each alert links to, before its anchor. This is only a path in the repository: give the URL of your copy.
    runbook: docs/alerts.md
    # Alerts to leave out, by name.
    without: []
  grafana:
    # The dashboard, as a ConfigMap for Grafana's sidecar.
    enabled: false
    # Empty for the sidecar's usual grafana_dashboard: "1".
    labels: {}

# What a BrokerCluster leaves unset. Any field of its spec may be given, except deletionPolicy,
# backup and restoreFrom.
clusterDefaults:
  minBrokers: 1
  maxBrokers: 7
  storage:
    size: 10Gi
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 1Gi }
  # Opens the AMQP port, 5672. An edit restarts the brokers.
  amqp:
    enabled: false
  # Where mirrors and sources may connect. Nowhere unless set.
  # config:
  #   remotes: ["nats.example.com:4222", "*.eu.example.com"]

operator:
  # One acts, and the others stand by.
  replicas: 1
  # How often each resource is checked for drift, and its counts are refreshed.
  resync: 15s
  logLevel: info
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { memory: 384Mi }
  # labels, annotations, nodeSelector, affinity, tolerations, topologySpreadConstraints, imagePullSecrets and
  # priorityClassName. The brokers' are in clusterDefaults.pod.
  pod: {}
