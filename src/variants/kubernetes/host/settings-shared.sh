# shellcheck shell=bash
# On the lead: changes kube-proxy and CoreDNS, and stores the settings where joins and upgrades read them.
# shellcheck disable=SC2034,SC2153 # both are lib.sh's
VERSION=$(<"$STATE/applied/kubeadm")
echo "$KUBEADM_CONFIG" >"$TMP/running.yml"
write_own_admin_config
list_images
WAS_CUT_SHORT=false
[[ ! -d $CHANGING/shared-settings ]] || WAS_CUT_SHORT=true
mkdir -p "$CHANGING/shared-settings"

system() { retry 60 kube -n kube-system "$@"; }
image_of() { system get "$1" --ignore-not-found -o 'jsonpath={.spec.template.spec.containers[0].image}'; }

# kube-proxy counts as ready as soon as it starts, so each pod must also stay up for a while.
set_template() { # WORKLOAD CONTAINER IMAGE MARK
  system patch "$1" -p "{\"spec\": {\"minReadySeconds\": 5, \"template\": {\"metadata\": {\"labels\": {\"ooinstall.io/settings\": \"$4\"}},
    \"spec\": {\"containers\": [{\"name\": \"$2\", \"image\": \"$3\"}]}}}}" >/dev/null
}

# A DNS pod that finds no node of its own, as while one is cordoned, stays Pending for as long as that lasts.
all_placed_are_ready() { # MARK
  system get pods -l "ooinstall.io/settings=$1" \
    -o 'jsonpath={range .items[*]}{.status.conditions[?(@.type=="PodScheduled")].reason}/{.status.conditions[?(@.type=="Ready")].status}{"\n"}{end}' |
    awk '$0 == "/True" {ready++; next} $0 == "Unschedulable/" {waiting++; next} {others++} END {exit !(ready && waiting && !others)}'
}

# Fails once a new pod has crashed twice, or after three minutes with no progress. Sets CRASHED.
rolls_out() { # WORKLOAD MARK
  local deadline=$((SECONDS + 180)) state last=
  CRASHED=
  while ((SECONDS < deadline)) && [[ -z $CRASHED ]]; do
    state=$(system rollout status --watch=false "$1") || true
    [[ $state != *"successfully rolled out"* ]] || return 0
    # kubectl says this of a Deployment once its old pods are gone.
    if [[ $state == *"updated replicas are available"* && $state == "$last" ]] && all_placed_are_ready "$2"; then return 0; fi
    [[ $state == "$last" ]] || last=$state deadline=$((SECONDS + 180))
    sleep 2
    CRASHED=$(system get pods -l "ooinstall.io/settings=$2" \
      -o 'jsonpath={range .items[*]}{.metadata.name} {.status.containerStatuses[0].restartCount}{"\n"}{end}' | awk '$2 >= 2 && !found++ {print $1}')
  done
  return 1
}

roll_out() { # WORKLOAD CONTAINER IMAGE COMMAND-THAT-UNDOES-THE-REST...
  local old_image lines mark=$2-$EPOCHSECONDS
  old_image=$(image_of "$1")
  set_template "$1" "$2" "$3" "$mark"
  if rolls_out "$1" "$mark"; then
    changed "$1"
    notice "restarted $2"
    return
  fi
  if [[ -n $CRASHED ]]; then
    lines=$(system logs --tail 6 "$CRASHED" 2>&1) || true
  else
    lines=$(system get pods -l "ooinstall.io/settings=$mark" 2>&1) || true
  fi
  "${@:4}"
  set_template "$1" "$2" "$old_image" "$mark-undone"
  lines="$2 did not come up with the new settings. Its last lines:"$'\n'"$(cut -c-400 <<<"$lines" | sed 's/^/  /')"
  rolls_out "$1" "$mark-undone" || die "$lines"$'\n'"It was rolled back, but has NOT come up again."
  $WAS_CUT_SHORT || [[ -n ${HAS_CHANGED-} ]] || rmdir "$CHANGING/shared-settings"
  die "$lines"$'\n'"It was rolled back, and works as before. Correct the config, and run the command again."
}

store_proxy_config() { store kube-system kube-proxy config.conf "$1" >/dev/null; } # FILE

image=$(image_of daemonset/kube-proxy)
if concerns kube-proxy && [[ -n $image ]]; then
  kubeadm init phase addon kube-proxy --print-manifest --config "$TMP/running.yml" >"$TMP/proxy.yml"
  system create --dry-run=client -f "$TMP/proxy.yml" -o 'jsonpath={.data.config\.conf}' >"$TMP/new.conf"
  system get configmap kube-proxy -o 'jsonpath={.data.config\.conf}' >"$TMP/old.conf"
  [[ -s $TMP/new.conf ]] || die "kubeadm printed no settings for kube-proxy"
  wanted=$(grep /kube-proxy: <<<"$IMAGES")
  if ! cmp -s "$TMP"/{old,new}.conf || [[ $wanted != "$image" ]] || $WAS_CUT_SHORT; then
    store_proxy_config "$TMP/new.conf"
    roll_out daemonset/kube-proxy kube-proxy "$wanted" store_proxy_config "$TMP/old.conf"
    HAS_CHANGED=yes
  fi
fi

image=$(image_of deployment/coredns)
if concerns coredns && [[ -n $image ]] && wanted=$(grep /coredns: <<<"$IMAGES") && [[ $wanted != "$image" ]]; then
  roll_out deployment/coredns coredns "$wanted" true
fi

retry 60 logged kubeadm init phase upload-config all --config "$TMP/running.yml" --kubeconfig "$TMP/admin.conf"
changed "stored the settings"
