# shellcheck shell=bash
# flannel would take the interface of the default route, which need not be the cluster's.
# It reads the annotation only as it starts, and the label is what lets it start.
admit_nodes_to_flannel() {
  local nodes node address
  nodes=$(retry 60 kube get nodes -l '!ooinstall.io/flannel' \
    -o 'jsonpath={range .items[*]}{.metadata.name} {.status.addresses[?(@.type=="InternalIP")].address}{"\n"}{end}')
  while read -r node address _; do
    [[ -n $address ]] || continue
    retry 60 logged kube patch node "$node" -p "{\"metadata\": {\"labels\": {\"ooinstall.io/flannel\": \"ready\"},
      \"annotations\": {\"flannel.alpha.coreos.com/node-public-ip\": \"$address\"}}}"
    changed "$node"
  done <<<"$nodes"
}
