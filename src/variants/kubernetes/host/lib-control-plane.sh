# shellcheck shell=bash disable=SC2034
# The static pods of a master.
RESTART_LABEL='    ooinstall.io/restarted:'
# With another value for one of these, the host would no longer be the same member of the same cluster.
IDENTITY='name|data-dir|initial-advertise-peer-urls|advertise-address|secure-port|etcd-servers|etcd-prefix|service-cluster-ip-range|cluster-cidr'

manifest_of() { echo "/etc/kubernetes/manifests/$1.yaml"; }
image_in() { sed -n 's/^ *image: //p' "$1"; }

# Writes the manifest that the config asks for to $TMP/NAME.yaml.
render_manifest() { # NAME
  local present new=$TMP/$1.yaml identity
  present=$(manifest_of "$1")
  if [[ $1 == etcd ]]; then
    render etcd local
    # A member keeps the lines that it joined with; and only an upgrade, or a tag in the config, changes its version.
    joined=$(grep -E -- '--initial-cluster(-state)?=' "$present") \
      awk '/--initial-cluster=/ {$0 = ENVIRON["joined"]} 1' "$RENDERED/etcd.yaml" >"$new"
    ! $KEEPS_ETCD_TAG || sed -i -E "s|^( *image: .*):[^:]*$|\1:$(image_in "$present" | sed 's/.*://')|" "$new"
  else
    render control-plane "${1#kube-}"
    cp "$RENDERED/$1.yaml" "$new"
  fi
  identity=$IDENTITY
  [[ $1 == kube-apiserver ]] || identity=${identity/secure-port|/}
  if ! diff <(grep -E -- "--($identity)=" "$present") <(grep -E -- "--($identity)=" "$new") >"$TMP/difference"; then
    die "these flags of $1 cannot change while the cluster runs:"$'\n'"$(sed -n -e 's/^< *-/  now:/p' -e 's/^> *-/  wanted:/p' "$TMP/difference")"
  fi
}

containers_of() { # NAME
  ctr -n k8s.io containers ls -q "labels.\"io.kubernetes.pod.name\"==$1-$NODE_NAME,labels.\"io.kubernetes.container.name\"==$1"
}

is_running() { ctr -n k8s.io tasks ls | grep -E "^$1 .*RUNNING" >/dev/null; } # CONTAINER

# As the kubelet would: it has 30 s to finish its requests, or to hand over etcd's lead.
stop_containers() { # NAME
  local id deadline=$((SECONDS + 30))
  for id in $(containers_of "$1"); do
    ctr -n k8s.io tasks kill --signal SIGTERM "$id" 2>/dev/null || continue
    while is_running "$id" && ((SECONDS < deadline)); do sleep 0.3; done
    if is_running "$id"; then ctr -n k8s.io tasks kill --signal SIGKILL "$id" || true; fi
  done
}

# Starting the kubelet undoes it. Left to itself, a kubelet may replace the API server within a second. A balancer would
# miss that, and send requests to one that denies them all until it has read its roles.
stop_api() {
  hand_over_virtual_ip || true
  systemctl stop kubelet.service
  stop_containers kube-apiserver || true
  if is_behind_balancer; then sleep 5; fi
}

is_behind_balancer() { [[ $(server_of "$ADMIN") != "$OWN_API" ]]; }

ask_etcd() { # PATH [CURL-OPTION...]
  local pki=/etc/kubernetes/pki/etcd
  direct curl -fsS -m 5 --cacert $pki/ca.crt --cert $pki/healthcheck-client.crt --key $pki/healthcheck-client.key \
    "https://127.0.0.1:2379$1" "${@:2}"
}

answers() { # NAME
  local port
  case $1 in
    kube-apiserver) api_ready "$OWN_API" ;;
    # An alarm is the whole cluster's, and says nothing of this member.
    etcd) ask_etcd '/health?exclude=NOSPACE&exclude=CORRUPT' >/dev/null ;;
    *)
      port=$(sed -n 's/.*--secure-port=//p' "$(manifest_of "$1")")
      if [[ -z $port ]]; then if [[ $1 == kube-scheduler ]]; then port=10259; else port=10257; fi; fi
      direct curl -kfs -m 5 -o /dev/null "https://127.0.0.1:$port/healthz" ||
        direct curl -gkfsS -m 5 -o /dev/null "${OWN_API%:*}:$port/healthz"
      ;;
  esac
}

# Waits until a container other than the OLD ones runs, and has answered three times in a row.
await_pod() { # NAME MOST-STARTS OLD...
  local deadline=$((SECONDS + 300)) good=0 id has_new_one started=()
  while ((SECONDS < deadline && good < 3)); do
    sleep 1
    has_new_one=false
    for id in $(containers_of "$1"); do
      if is_among "$id" "${@:3}"; then continue; fi
      is_among "$id" "${started[@]}" || started+=("$id")
      if is_running "$id"; then has_new_one=true; fi
    done
    if $has_new_one && answers "$1" 2>/dev/null; then
      good=$((good + 1))
    else
      good=0
      ((${#started[@]} <= $2)) || return 1
    fi
  done
  ((good == 3))
}

any_runs() { # NAME
  local id
  for id in $(containers_of "$1"); do
    if is_running "$id"; then return 0; fi
  done
  return 1
}

# The end of the newest log that has one, if a container has started since the manifest was written.
last_lines_of_pod() { # NAME
  local log deadline=$((SECONDS + 8))
  log=$(find /var/log/pods/kube-system_"$1"-*/ -name '*.log' -size +0 -newer "$(manifest_of "$1")" -printf '%T@ %p\n' | sort -n | tail -n 1)
  if [[ -n $log ]]; then
    # One that has only just started has yet to say why it ends.
    while ((SECONDS < deadline)) && any_runs "$1"; do sleep 1; done
    tail -n 8 "${log#* }" | cut -d' ' -f4-
  else
    journalctl -u kubelet -n 300 -o cat --no-pager | grep -F "$1" | tail -n 4
  fi
}
