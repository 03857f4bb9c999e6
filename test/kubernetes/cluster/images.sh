# shellcheck shell=bash
# Builds images without a network and loads them into the node.

# buildah, with its store in the cluster's private /var/lib.
builder() { inside buildah --storage-driver overlay "$@"; }

load_image() { inside ctr --namespace k8s.io images import - >&2; }

# build DIR TAG [OPTION...]
build() {
  local dir=$1 tag=$2 out=$STATE/lib/tmp/image-$BASHPID id
  shift 2
  builder build --isolation chroot --pull-never --format docker --tag "$tag" --iidfile "$out.id" "$@" "$dir" >&2
  id=$(<"$out.id")
  builder push --quiet "${id#sha256:}" "docker-archive:$out.tar:$tag"
  load_image <"$out.tar"
  rm -f "$out.id" "$out.tar"
}

base_images() {
  local dir node library applet
  node=$(node -p process.execPath) || die "node is not on PATH"
  dir=$(mktemp -d "$STATE/lib/tmp/base.XXXXXX")
  umask 022

  mkdir -p "$dir/pause/root"
  cp /usr/bin/tini-static /bin/busybox "$dir/pause/root/"
  printf '%s\n' 'FROM scratch' 'COPY root /' 'USER 65535:65535' \
    'ENTRYPOINT ["/tini-static", "--", "/busybox", "sleep", "2147483647"]' >"$dir/pause/Dockerfile"
  build "$dir/pause" "$PAUSE_IMAGE"

  # Laid out like the official Node.js images: /usr/local/bin/node, and the user node with uid 1000.
  local root=$dir/node/root
  mkdir -p "$root"/{bin,etc,root,usr/bin,usr/local/bin,home/node}
  mkdir -m 1777 "$root/tmp"
  chown 1000:1000 "$root/home/node"
  cp "$node" "$root/usr/local/bin/node"
  for library in $(ldd "$node" | grep -o '/[^ ]*'); do install -D "$library" "$root$library"; done
  cp /bin/busybox "$root/bin/"
  for applet in $(/bin/busybox --list); do [[ $applet == busybox ]] || ln -s busybox "$root/bin/$applet"; done
  ln -s /bin/busybox "$root/usr/bin/env"
  printf '%s\n' root:x:0:0::/root:/bin/sh node:x:1000:1000::/home/node:/bin/sh >"$root/etc/passwd"
  printf '%s\n' root:x:0: node:x:1000: >"$root/etc/group"
  echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
  printf '%s\n' 'FROM scratch' 'ADD root.tar /' 'ENV PATH=/usr/local/bin:/usr/bin:/bin' 'CMD ["node"]' \
    >"$dir/node/Dockerfile"
  tar -C "$root" -cf "$dir/node/root.tar" .
  build "$dir/node" "$BASE_IMAGE"
  rm -rf "$dir"
}

build_image() {
  (($# >= 2)) || die "usage: local-cluster build-image DIR TAG [ARG...]"
  [[ -d $1 ]] || die "$1 is not a directory"
  local dir tag=$2 argument previous='' options=(--build-arg "BASE_IMAGE=$BASE_IMAGE")
  dir=$(realpath "$1")
  shift 2
  # A bare NAME=VALUE is a build argument, unless it is the value of the option before it.
  for argument; do
    if [[ $argument == [^-]*=* && ($previous != -* || $previous == *=*) ]]; then options+=(--build-arg); fi
    options+=("$argument")
    previous=$argument
  done
  build "$dir" "$tag" "${options[@]}"
}
