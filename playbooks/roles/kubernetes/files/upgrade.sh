# shellcheck shell=bash
# Upgrades this host's control plane and kubelet settings. The kubelet itself follows in a later step.
is_member || die "this host is not a member of the cluster"
applied upgrade "$VERSION" && exit 0
install_program kubeadm
echo "$KUBEADM_CONFIG" >"$TMP/kubeadm.yml"

# kubeadm tests the cluster with a Job, which tolerates only a master's taint. With every node cordoned it does not.
has_room_for_a_job() {
  # shellcheck disable=SC2016 # a Go template
  kube get nodes --field-selector spec.unschedulable=false -o go-template='{{range .items}}node:{{range .spec.taints}}
    {{- if and (ne .effect "PreferNoSchedule") (ne .key "node-role.kubernetes.io/control-plane")}} tainted{{end}}{{end}}{{"\n"}}{{end}}' >"$TMP/nodes" ||
    return 0
  grep -qx node: "$TMP/nodes"
}

upgrade=(node)
if $MASTER; then
  retry 180 api_ready "$API"
  hand_over_virtual_ip
  config=$(retry 60 recorded_config)
  # "apply" records the version before its last phases, so an interrupted one is run again.
  if ! grep -qxF "kubernetesVersion: $VERSION" <<<"$config" || applied upgrade "applying $VERSION"; then
    mark upgrade "applying $VERSION"
    upgrade=(apply --yes "$VERSION")
    # Beside "all", kubeadm refuses any other waiver.
    if ! grep -qiF '"all"' "$TMP/kubeadm.yml" && ! has_room_for_a_job; then upgrade+=(--ignore-preflight-errors CreateJob); fi
  fi
fi

# After a restart, the API server answers 403 for a while, and kubelets take a minute or two to
# reconnect and run kubeadm's test Job. Other preflight errors do not pass by waiting.
deadline=$((SECONDS + 180))
until logged kubeadm upgrade "${upgrade[@]}" --config "$TMP/kubeadm.yml" 2>"$TMP/errors"; do
  lasting=$(grep -F '[ERROR ' "$TMP/log" | grep -vE 'CreateJob|ControlPlaneNodesReady' || true)
  if [[ -n $lasting ]] || ((SECONDS >= deadline)); then die "$(<"$TMP/errors")"; fi
  sleep 3
done
note_kubeadms_files
mark upgrade "$VERSION"
changed "kubeadm upgrade ${upgrade[0]}"
