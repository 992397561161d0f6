# shellcheck shell=bash
# Upgrades this host's control plane and kubelet settings. The kubelet itself follows in a later step.
is_member || die "this host is not a member of the cluster"
applied upgrade "$VERSION" && exit 0
install_program kubeadm
echo "$UPGRADE_CONFIG" >"$TMP/kubeadm.yml"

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
    if ! $WAIVES_ALL && ! has_room_for_a_job; then upgrade+=(--ignore-preflight-errors CreateJob); fi
  fi
fi

# kubeadm puts back a component that does not start, and the kubelet then deletes its log.
keep_last_lines() {
  local name
  while sleep 3; do
    for name in etcd kube-{apiserver,controller-manager,scheduler}; do
      [[ $(image_in "$(manifest_of "$name")") != "${IMAGE_BEFORE[$name]}" ]] || continue
      if answers "$name"; then
        rm -f "$TMP/down-$name"
      elif last_lines_of_pod "$name" | grep . | tail -n 5 | cut -c-400 | sed 's/^/  /' >"$TMP/lines"; then
        mv "$TMP/lines" "$TMP/down-$name"
      fi
    done
  done
}

give_up() {
  local file
  cat "$TMP/errors" >&2
  for file in "$TMP"/down-*; do
    [[ ! -f $file ]] || printf '%s\n' "${file##*/down-} did not come up as $VERSION. Its last lines:" "$(<"$file")" >&2
  done
  die "$CORRECT_AND_UPGRADE"
}

if $MASTER; then
  declare -A IMAGE_BEFORE
  for name in etcd kube-{apiserver,controller-manager,scheduler}; do IMAGE_BEFORE[$name]=$(image_in "$(manifest_of "$name")"); done
  # It must hold neither the step's lock nor its output.
  keep_last_lines 9>&- >/dev/null 2>&1 &
  trap 'kill $!; rm -rf "$TMP"' EXIT
fi

# After a restart, the API server answers 403 for a while, and kubelets take a minute or two to
# reconnect and run kubeadm's test Job. Other preflight errors do not pass by waiting.
deadline=$((SECONDS + 180))
until logged kubeadm upgrade "${upgrade[@]}" --config "$TMP/kubeadm.yml" 2>"$TMP/errors"; do
  lasting=$(grep -F '[ERROR ' "$TMP/log" | grep -vE 'CreateJob|ControlPlaneNodesReady' || true)
  if [[ -n $lasting ]] || ((SECONDS >= deadline)); then give_up; fi
  sleep 3
done
note_kubeadms_files
mark upgrade "$VERSION"
changed "kubeadm upgrade ${upgrade[0]}"
