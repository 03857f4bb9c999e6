# shellcheck shell=bash
# Installs the programs that tests need. Sourced by .ci/run and by the local Kubernetes cluster.

# shellcheck disable=SC2034 # The scripts that source this one read it.
readonly HELM_PACKAGE=kubernetes-helm=4.2.0

# install_from_debian PACKAGE...
install_from_debian() {
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -y -qq \
    --no-install-recommends "${missing[@]}" >/dev/null
}

# install_from_conda_forge PREFIX PACKAGE...
install_from_conda_forge() {
  local prefix=$1 verb=create
  shift
  [[ $(cat "$prefix/packages" 2>/dev/null) != "$*" ]] || return 0
  command -v micromamba >/dev/null || { echo "Cannot install $*: micromamba is not on PATH" >&2 && return 1; }
  [[ ! -d $prefix/conda-meta ]] || verb=install
  echo "Installing $*" >&2
  micromamba "$verb" -y -q -p "$prefix" -c conda-forge "$@" >&2
  echo "$*" >"$prefix/packages"
}
