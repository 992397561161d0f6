# shellcheck shell=bash
# The restored data describes the hosts as they were. NODES has an entry for each as it is: its name, master or worker,
# and its pod range if that is known. OBJECTS has their nodes, and GONE names those that are lost.
declare -A role_of range_of object_of user_of
for i in "${!NODES[@]}"; do
  read -r name role range <<<"${NODES[i]}"
  role_of[$name]=$role range_of[$name]=$range object_of[$name]=${OBJECTS[i]}
  [[ -z $range ]] || user_of[$range]=$name
done

is_outdated() { # NAME ROLE RANGE, as restored
  if is_among "$1" "${GONE[@]}"; then return 0; fi
  if [[ $2 != "${role_of[$1]:-worker}" ]]; then return 0; fi
  [[ -n $3 ]] || return 1
  [[ ${range_of[$1]:-$3} != "$3" || ${user_of[$3]:-$1} != "$1" ]]
}

# shellcheck disable=SC2016 # a Go template
retry 60 kube get nodes -o go-template='{{range .items}}{{$role := "worker"}}{{range $key, $_ := .metadata.labels}}
  {{- if eq $key "node-role.kubernetes.io/control-plane"}}{{$role = "master"}}{{end}}{{end}}
  {{- .metadata.name}} {{$role}} {{or .spec.podCIDR ""}}{{"\n"}}{{end}}' >"$TMP/restored"
declare -A is_kept
while read -r name role range; do
  if is_outdated "$name" "$role" "$range"; then
    retry 60 kube delete node --ignore-not-found -- "$name" >/dev/null </dev/null
    [[ -n ${role_of[$name]-} ]] || echo "Deleted the node $name"
  else
    is_kept[$name]=true
  fi
done <"$TMP/restored"

# A kubelet registers only when it starts, and would be given another pod range than its pods have.
for name in "${!role_of[@]}"; do
  [[ -z ${is_kept[$name]-} ]] || continue
  echo "${object_of[$name]}" >"$TMP/node.json"
  retry 60 kube apply --server-side --force-conflicts -f "$TMP/node.json" >/dev/null
  echo "Registered the node $name"
done

# Newer patch releases of kubeadm give the API server's certificate its rights on kubelets by this binding alone.
binding=kubeadm:apiserver-kubelet-client
bind_kubelet_client() {
  kube get clusterrolebinding $binding ||
    kube create clusterrolebinding $binding --clusterrole system:kubelet-api-admin --user kube-apiserver-kubelet-client
}
retry 60 bind_kubelet_client >/dev/null

# An upgrade or a move of the API since the backup stays in effect on the hosts.
version=$(<"$STATE/applied/kubelet")
API_URL=$(server_of "$ADMIN")
retry 60 recorded_config >"$TMP/old"
sed -e "s|^kubernetesVersion: .*|kubernetesVersion: $version|" \
  -e "s|^controlPlaneEndpoint: .*|controlPlaneEndpoint: '${API_URL#https://}'|" "$TMP/old" >"$TMP/value"
cmp -s <(tr -d "'\"" <"$TMP/old") <(tr -d "'\"" <"$TMP/value") || store kube-system kubeadm-config ClusterConfiguration "$TMP/value" >/dev/null
repoint_map kube-public cluster-info kubeconfig >/dev/null

image=$(retry 60 kube -n kube-system get daemonset kube-proxy --ignore-not-found -o 'jsonpath={.spec.template.spec.containers[0].image}')
[[ -n $image ]] || exit 0
if [[ -n $(repoint_map kube-system kube-proxy kubeconfig.conf) ]]; then restart_proxy_for_endpoint >/dev/null; fi
if [[ ${image##*:} == v1.* && ${image##*:} != "$version" ]]; then
  retry 60 kube -n kube-system set image daemonset/kube-proxy "kube-proxy=${image%:*}:$version" >/dev/null
fi
