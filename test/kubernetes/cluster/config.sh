# shellcheck shell=bash
# Writes the certificates and the components' configuration.

# certificate NAME SUBJECT [ALT_NAMES]
certificate() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 -subj "$2" \
    -CA "$STATE/pki/ca.crt" -CAkey "$STATE/pki/ca.key" -keyout "$STATE/pki/$1.key" -out "$STATE/pki/$1.crt" \
    -addext basicConstraints=CA:FALSE -addext extendedKeyUsage=clientAuth,serverAuth \
    ${3:+-addext "subjectAltName=$3"} 2>>"$STATE/logs/init.log"
}

# identity NAME SUBJECT [ALT_NAMES]: a certificate and a kubeconfig that uses it.
identity() {
  certificate "$@"
  cat >"$STATE/etc/$1.kubeconfig" <<EOF
apiVersion: v1
kind: Config
current-context: local
contexts: [{name: local, context: {cluster: local, user: $1}}]
clusters: [{name: local, cluster: {server: "https://$NODE_IP:6443", certificate-authority: $STATE/pki/ca.crt}}]
users: [{name: $1, user: {client-certificate: $STATE/pki/$1.crt, client-key: $STATE/pki/$1.key}}]
EOF
}

write_pki() {
  local api=kubernetes.default
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 -subj /CN=local-cluster \
    -addext keyUsage=critical,keyCertSign,digitalSignature \
    -keyout "$STATE/pki/ca.key" -out "$STATE/pki/ca.crt" 2>>"$STATE/logs/init.log"
  openssl ecparam -name prime256v1 -genkey -noout -out "$STATE/pki/tokens.key"
  certificate kube-apiserver /CN=kube-apiserver \
    "IP:$NODE_IP,IP:$API_IP,DNS:kubernetes,DNS:$api,DNS:$api.svc,DNS:$api.svc.cluster.local"
  identity admin /O=system:masters/CN=admin
  identity kubelet "/O=system:nodes/CN=system:node:$NODE" "IP:$NODE_IP,DNS:$NODE"
  identity kube-controller-manager /CN=system:kube-controller-manager
  identity kube-scheduler /CN=system:kube-scheduler
  identity kube-proxy /CN=system:kube-proxy
  identity coredns /CN=coredns
  cp "$STATE/etc/admin.kubeconfig" "$STATE/kubeconfig"
}

write_config() {
  cat >"$STATE/etc/containerd.toml" <<EOF
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "$PAUSE_IMAGE"
  restrict_oom_score_adj = true
  disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = "/usr/lib/cni"
  conf_dir = "$STATE/etc/cni"
EOF
  cat >"$STATE/etc/cni/pods.conflist" <<EOF
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "ptp", "ipMasq": false,
  "ipam": {"type": "host-local", "ranges": [[{"subnet": "$POD_CIDR"}]], "routes": [{"dst": "0.0.0.0/0"}]}}]}
EOF
  # Image collection and pressure eviction are off: the disk and the memory belong to the machine.
  cat >"$STATE/etc/kubelet.yaml" <<EOF
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: $STATE/pki/ca.crt}}
tlsCertFile: $STATE/pki/kubelet.crt
tlsPrivateKeyFile: $STATE/pki/kubelet.key
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
clusterDNS: [$NODE_IP]
clusterDomain: cluster.local
resolvConf: ""
volumePluginDir: /var/lib/kubelet/volume-plugins
failSwapOn: false
makeIPTablesUtilChains: false
oomScoreAdj: $(</proc/self/oom_score_adj)
maxOpenFiles: $(ulimit -Hn)
syncFrequency: 10s
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 0%, nodefs.available: 0%, nodefs.inodesFree: 0%, imagefs.available: 0%}
EOF
  cat >"$STATE/etc/kube-proxy.yaml" <<EOF
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clientConnection: {kubeconfig: $STATE/etc/kube-proxy.kubeconfig}
mode: nftables
clusterCIDR: $POD_CIDR
oomScoreAdj: $(</proc/self/oom_score_adj)
conntrack: {maxPerCore: 0, min: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
EOF
  cat >"$STATE/etc/Corefile" <<EOF
cluster.local in-addr.arpa {
  bind $NODE_IP
  errors
  kubernetes {
    kubeconfig $STATE/etc/coredns.kubeconfig local
    pods insecure
    ttl 30
  }
}
. {
  bind $NODE_IP
  template ANY ANY {
    rcode NXDOMAIN
  }
}
EOF
  printf '%s\n' "nameserver $NODE_IP" "search default.svc.cluster.local svc.cluster.local cluster.local" \
    "options ndots:5" >"$STATE/etc/resolv.conf"
  cat >"$STATE/etc/objects.yaml" <<EOF
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: standard, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: $PROVISIONER
volumeBindingMode: WaitForFirstConsumer
allowVolumeExpansion: true
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: coredns}
rules:
  - {apiGroups: [""], resources: [endpoints, services, pods, namespaces], verbs: [list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: coredns}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: coredns}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: coredns}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kube-apiserver-to-kubelet}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kubelet-api-admin"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: kube-apiserver}]
EOF
}
