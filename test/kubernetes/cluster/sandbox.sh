# shellcheck shell=bash
# The cluster's namespaces and cgroups, seen from outside.

# Prints the pid of the cluster's init. Its start time and the boot id rule out a reused pid.
init_pid() {
  local pid started boot stat
  { read -r pid started boot <"$STATE/init.pid" && read -ra stat <"/proc/$pid/stat"; } 2>/dev/null || return 1
  [[ ${stat[21]} == "$started" && ${stat[2]} != Z && $boot == "$(</proc/sys/kernel/random/boot_id)" ]] || return 1
  echo "$pid"
}

is_up() { init_pid >/dev/null; }
is_down() { ! is_up; }
need_up() { is_up || die "the cluster is down; start it with: local-cluster up"; }

# Makes one new cgroup per hierarchy, below the caller's own so that the caller's limits still hold.
make_cgroups() {
  local name controllers path mount dir
  name=local-cluster-$(openssl rand -hex 6)
  while IFS=: read -r _ controllers path; do
    mount=/sys/fs/cgroup/${controllers#name=}
    [[ -n $controllers ]] || mount=/sys/fs/cgroup/unified
    mountpoint -q "$mount" || continue
    dir=$mount${path%/}/$name
    mkdir "$dir"
    echo "$dir" >>"$STATE/cgroups"
    if [[ $controllers == *cpuset* ]]; then
      cat "$dir/../cpuset.cpus" >"$dir/cpuset.cpus"
      cat "$dir/../cpuset.mems" >"$dir/cpuset.mems"
    fi
  done </proc/self/cgroup
}

remove_cgroups() {
  local dir
  [[ -f $STATE/cgroups ]] || return 0
  while read -r dir; do
    [[ $dir == /sys/fs/cgroup/*/local-cluster-* && -d $dir ]] || continue
    find "$dir" -depth -type d -delete || return 1
  done <"$STATE/cgroups"
}

# Replaces the calling subshell with a command in the cluster's cgroups, in a clean environment.
exec_confined() {
  local dir
  while read -r dir; do echo "$BASHPID" >"$dir/cgroup.procs" || exit; done <"$STATE/cgroups"
  exec env -i PATH="$CLUSTER_PATH" HOME=/run/home TMPDIR=/var/lib/tmp KUBECONFIG="$STATE/kubeconfig" \
    LOCAL_CLUSTER_DIR="$STATE" LOCAL_CLUSTER_TOOLS="$TOOLS" "$@"
}

# Runs a command in all of the cluster's namespaces.
inside() {
  local pid
  pid=$(init_pid) || die "the cluster is down"
  (exec_confined nsenter --target "$pid" --mount --net --pid --uts --ipc --cgroup --wdns="$PWD" -- "$@")
}
