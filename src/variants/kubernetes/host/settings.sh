# shellcheck shell=bash
# Brings a running host's settings in line, restarting only what differs. If anything does not come up,
# every file is put back and whatever was restarted is restarted again. None of that needs the API or the connection.
is_member || die "this host is not a member of the cluster"
# In an unfinished upgrade, each host stays at the version that it has reached. Its kubeadm may be ahead of its API server.
VERSION=$(<"$STATE/applied/kubeadm")
reached=$VERSION
if $MASTER && ! applied kubelet "$VERSION"; then reached=$(image_in "$(manifest_of kube-apiserver)" | sed 's/.*://'); fi
KUBEADM_CONFIG=${KUBEADM_CONFIG/@VERSION@/$reached}
echo "$KUBEADM_CONFIG" >"$TMP/running.yml"

# The API server goes last: once it has written with a new encryption key, it must not be rolled back.
PODS=()
if $MASTER; then
  for name in kube-controller-manager kube-scheduler etcd kube-apiserver; do
    if concerns $name; then PODS+=("$name"); fi
  done
fi
for name in "${PODS[@]}"; do render_manifest "$name"; done

broken() { # NAME COMMAND-THAT-PRINTS-ITS-LAST-LINES
  BROKEN=$1
  die "$1 did not come up with the new settings. Its last lines:"$'\n'"$({ "$2" "$1" || true; } | grep . | cut -c-400 | sed 's/^/  /')"
}

# containerd starts even if its part for Kubernetes does not.
containerd_works() { retry 15 ctr plugins ls >"$TMP/plugins" && ! grep -E '(\.cri\.| cri ).* error' "$TMP/plugins" >&2; }

kubelet_works() {
  local deadline=$((SECONDS + 120)) pid last='' steady_since starts=0 first_beat='' beat
  while ((SECONDS < deadline && starts < 3)); do
    pid=$(systemctl show -p MainPID --value kubelet.service)
    if [[ $pid != "$last" ]]; then
      last=$pid steady_since=$SECONDS first_beat=
      [[ $pid != 0 ]] || starts=$((starts + 1))
    fi
    if [[ $pid != 0 ]] && beat=$(as_node -n kube-node-lease get lease "$NODE_NAME" -o 'jsonpath={.spec.renewTime}' 2>/dev/null); then
      : "${first_beat:=$beat}"
      if [[ $beat != "$first_beat" ]] && ((SECONDS - steady_since >= 6)) && node_is_as_before; then return 0; fi
    fi
    sleep 1
  done
  return 1
}

readiness() { as_node get node "$NODE_NAME" -o 'jsonpath={.status.conditions[?(@.type=="Ready")].status}' 2>/dev/null; }
# One that waits for a pod network was not Ready before either.
node_is_as_before() { [[ $WAS_READY != True || $(readiness) == True ]]; }

restart_unit() { # NAME FILE...
  systemctl daemon-reload
  systemctl restart "$1.service" 2>/dev/null && "$1_works" && mark "$1.service" "$(digest "${@:2}")"
}

has_changed() { # PATH...; in this step, or in one that was cut short
  local path
  for path; do
    if [[ -e $UNDO/old$path || -e $UNDO/absent$path ]]; then return 0; fi
  done
  return 1
}

reads_changed_file() { is_among "$1" "${FILE_READERS[@]}" && has_changed "${DESTINATIONS[@]}"; }

change_containerd() {
  set_proxy
  write_containerd_config
  has_changed "${CONTAINERD_FILES[@]}" || reads_changed_file containerd || return 0
  RESTARTED+=(containerd)
  restart_unit containerd "${CONTAINERD_FILES[@]}" || broken containerd last_lines_of_unit
  notice "restarted containerd"
}

change_kubelet() {
  set_kernel_defaults
  render kubelet-start
  if cmp -s "$RENDERED/config.yaml" "$KUBELET_CONFIG" && ! has_changed "$KUBELET_CONFIG" "${KUBELET_FILES[@]}" && ! reads_changed_file kubelet; then
    [[ $(cat "$KUBELET_OWN_SETTINGS" 2>/dev/null) != "${TEXT_OF[$KUBELET_OWN_SETTINGS]}" ]] || return 0
    # A host of an earlier release has the cluster's settings alone, which are then enough.
    [[ -f $KUBELET_OWN_SETTINGS ]] || $IN_POOL || return 0
  fi
  cmp -s "$RENDERED/config.yaml" "$KUBELET_CONFIG" || rewrite_kubeadms "$KUBELET_CONFIG" "$RENDERED/config.yaml" 644
  write_kubelet_unit
  put_given "$KUBELET_OWN_SETTINGS"
  RESTARTED+=(kubelet)
  restart_unit kubelet "${KUBELET_FILES[@]}" || broken kubelet last_lines_of_unit
  notice "restarted the kubelet"
}

change_pod() { # NAME
  local present new=$TMP/$1.yaml old
  present=$(manifest_of "$1")
  if grep -vF "$RESTART_LABEL" "$present" | cmp -s - "$new"; then
    if ! reads_changed_file "$1"; then
      has_changed "$present" || return 0
      RESTARTED+=("$1")
      await_pod "$1" 2 || broken "$1" last_lines_of_pod
      return
    fi
    # The kubelet restarts a pod only when its manifest changes.
    sed -i "0,/^  labels:/s||&\n$RESTART_LABEL \"$EPOCHSECONDS\"|" "$new"
  fi
  if [[ $(image_in "$new") != "$(image_in "$present")" ]]; then logged kubeadm config images pull --config "$TMP/running.yml"; fi
  mapfile -t old < <(containers_of "$1")
  if [[ $1 == etcd || $1 == kube-apiserver ]]; then hand_over_virtual_ip; fi
  RESTARTED+=("$1")
  rewrite_kubeadms "$present" "$new" 600
  await_pod "$1" 2 "${old[@]}" || broken "$1" last_lines_of_pod
  notice "restarted $1"
}

roll_back() {
  local name path is_back=true
  local -A replaced
  for name in "${PODS[@]}"; do
    # A broken one answers again only with its old settings. Any other must be seen to be replaced.
    if [[ $name != "$BROKEN" ]] && has_changed "$(manifest_of "$name")"; then replaced[$name]=$(containers_of "$name"); fi
  done
  while IFS= read -r path; do rm -f "$path"; done < <(find "$UNDO/absent" ! -type d -printf '/%P\n')
  while IFS= read -r path; do
    # The kubelet skips a manifest whose name starts with a dot.
    cp -aT "$UNDO/old$path" "${path%/*}/.ooinstall" && mv -f "${path%/*}/.ooinstall" "$path" || is_back=false
  done < <(find "$UNDO/old" ! -type d -printf '/%P\n')
  sync
  for name in "${RESTARTED[@]}"; do
    case $name in
      containerd) restart_unit containerd "${CONTAINERD_FILES[@]}" ;;
      kubelet) restart_unit kubelet "${KUBELET_FILES[@]}" ;;
      *) read -ra old -d '' <<<"${replaced[$name]-}"; await_pod "$name" 99 "${old[@]}" ;;
    esac || is_back=false
  done
  # These two stop while they have no API server.
  if $MASTER && $is_back; then
    for name in kube-apiserver kube-controller-manager kube-scheduler; do retry 180 answers $name 2>/dev/null || is_back=false; done
  fi
  if $is_back; then
    $WAS_CUT_SHORT || rm -rf "$UNDO"
    echo "This host was rolled back, and works as before. Correct the config, and run the command again." >&2
  else
    echo "This host was rolled back, but has NOT come up again. Its former files are also kept in $UNDO/old." >&2
  fi
}

# shellcheck disable=SC2034 # STARTED is for last_lines_of_unit
STARTED=$EPOCHSECONDS RESTARTED=() BROKEN='' WAS_CUT_SHORT=false
WAS_READY=$(readiness || true)
UNDO=$CHANGING/settings
[[ ! -d $UNDO ]] || WAS_CUT_SHORT=true
mkdir -p "$UNDO"/{old,absent}
sync -f "$UNDO"
trap 'set +e; roll_back; rm -rf "$TMP" "$STAGED"; exit 1' EXIT

if concerns files; then ship_files; fi
if concerns registries; then
  require_authorities
  write_registries
fi
if concerns containerd; then change_containerd; fi
if concerns kubelet; then change_kubelet; fi
if $MASTER && concerns certificate; then
  if $DROPS_NAMES || ! serves_names 2>/dev/null; then reissue_certificate; fi
fi
for name in "${PODS[@]}"; do change_pod "$name"; done
if $MASTER; then retry 240 api_ready "$OWN_API" || broken kube-apiserver last_lines_of_pod; fi

trap 'rm -rf "$TMP"' EXIT
withdraw_files
conclude settings
