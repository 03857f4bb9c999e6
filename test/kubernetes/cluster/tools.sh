# shellcheck shell=bash
# Installs Kubernetes from conda-forge and the container runtime from Debian.

# shellcheck source=/dev/null
source "${SELF%/*}/../../.ci/packages.sh"

readonly CONDA_PACKAGES=(kubernetes-server=1.34.3 kubernetes-node=1.34.3 kubernetes-client=1.34.3
  "$HELM_PACKAGE" etcd=3.4.16 coredns=1.8.4)
# The S3 server of the backup tests, which is no part of the cluster.
readonly S3_PACKAGE=seaweedfs=4.18
readonly DEBIAN_PACKAGES=(containerd runc containernetworking-plugins buildah iproute2 nftables
  busybox-static tini jq openssl)

install_tools() {
  local package
  install_from_debian "${DEBIAN_PACKAGES[@]}"
  install_from_conda_forge "$TOOLS" "${CONDA_PACKAGES[@]}"
  install_from_conda_forge "$TOOLS/s3" "$S3_PACKAGE"
  # "run" puts only the clients and the S3 server on PATH.
  mkdir -p "$TOOLS/clients"
  [[ -e $TOOLS/clients/weed ]] || ln -sf ../s3/bin/weed "$TOOLS/clients/"
  for package in kubectl helm; do
    [[ -e $TOOLS/clients/$package ]] || ln -sf "../bin/$package" "$TOOLS/clients/"
  done
}
