# shellcheck shell=bash
# A volume provisioner.

# Prints the work that the volumes need, one step a line.
volume_steps() {
  kubectl get pv,pvc -A -o json | jq -r --arg me "$PROVISIONER" '
    (.items | map(select(.kind == "PersistentVolume") | {(.metadata.name): .}) | add // {}) as $volumes
    | .items[] | .metadata as $meta | select($meta.deletionTimestamp | not)
    | if .kind == "PersistentVolume" then
        select($meta.annotations["pv.kubernetes.io/provisioned-by"] == $me and .status.phase == "Released"
          and .spec.persistentVolumeReclaimPolicy == "Delete") | "delete \($meta.name)"
      else
        select($meta.annotations["volume.kubernetes.io/storage-provisioner"] == $me)
        | .spec.resources.requests.storage as $size | "\($size) \($meta.namespace) \($meta.name)" as $claim
        | if .spec.volumeName then
            select(.status.phase == "Bound" and .status.capacity.storage != $size)
            | "expand \(.spec.volumeName) \($claim)"
          else
            select($volumes["pvc-\($meta.uid)"] | not)
            | "create pvc-\($meta.uid) \($claim) \(.spec.storageClassName) \(.spec.accessModes | tojson)"
          end
      end'
}

volume_step() {
  local step=$1 volume=$2 size=$3 namespace=$4 claim=$5 class=$6 modes=$7 dir=$STATE/volumes/$2 policy
  case $step in
    create)
      policy=$(kubectl get storageclass "$class" -o 'jsonpath={.reclaimPolicy}') || return
      install -d -m 777 "$dir"
      kubectl create -f - <<EOF
apiVersion: v1
kind: PersistentVolume
metadata: {name: $volume, annotations: {pv.kubernetes.io/provisioned-by: $PROVISIONER}}
spec:
  storageClassName: "$class"
  accessModes: $modes
  capacity: {storage: "$size"}
  persistentVolumeReclaimPolicy: $policy
  claimRef: {namespace: "$namespace", name: "$claim", uid: "${volume#pvc-}"}
  local: {path: $dir}
  nodeAffinity:
    required:
      nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [$NODE]}]}]
EOF
      ;;
    expand)
      local capacity="{\"capacity\": {\"storage\": \"$size\"}}"
      kubectl patch pv "$volume" -p "{\"spec\": $capacity}" &&
        kubectl patch pvc "$claim" -n "$namespace" --subresource status -p "{\"status\": $capacity}"
      ;;
    delete)
      rm -rf --one-file-system "$dir" && kubectl delete pv "$volume" --wait=false
      ;;
  esac
}

# The provisioner of the class "standard": one directory for each claim.
volumes() {
  local kind step volume size namespace claim class modes
  for kind in pv pvc; do
    while :; do kubectl get "$kind" -A --watch -o name || true; sleep 1; done &
  done | while :; do
    read -rt 15 || true
    while read -rt 0.1; do :; done
    volume_steps | while read -r step volume size namespace claim class modes; do
      volume_step "$step" "$volume" "$size" "$namespace" "$claim" "$class" "$modes" </dev/null || true
    done || true
  done
}
