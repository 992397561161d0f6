# shellcheck shell=bash
# Starts a lab for one scenario, and drives the binary $OOINSTALL in it.
set -euo pipefail
export LAB_PREFIX=${LAB_PREFIX:-ootest}
# shellcheck source=tests/lab/common.sh
. "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../common.sh"

WORK=$(mktemp -d)
CONFIG=$WORK/installer.cfg.yml
OUT=$WORK/output
COMMENTS=('# The lab cluster' '# chosen with care' '# the hosts')
# Set KEEP=1 to look around after a failure.
trap '[[ -n ${KEEP-} ]] || { lab down; rm -rf "$WORK"; }' EXIT
lab down
lab net

ok() { echo "ok $* (at $SECONDS s)"; }

# release COMMIT: prints the path of that release's binary, which it builds once.
release() {
  local release=$1 folder
  folder=$LAB/releases/$release
  if [[ ! -x $folder/target/debug/ooinstall ]]; then
    mkdir -p "$folder"
    git -C "$LAB_SOURCE/../.." archive "$release" | tar -C "$folder" -x
    (cd "$folder" && cargo build --quiet --locked)
  fi
  echo "$folder/target/debug/ooinstall"
}

# config VERSION USER HOST...: the roles follow from the names.
config() {
  local host roles
  {
    printf '%s\nversion: v2\nvariant: kubernetes\nvariant_version: %s %s\n' "${COMMENTS[0]}" "$1" "${COMMENTS[1]}"
    printf 'deployment:\n  ansible_ssh_user: %s\n' "$2"
    sed 's/^/  /' "$LAB_SOURCE/settings.yml"
    printf '  %s\n  hosts:\n' "${COMMENTS[2]}"
    for host in "${@:3}"; do
      case $host in m*) roles='master, node' ;; w* | f*) roles=node ;; lb) roles=master_lb ;; esac
      printf '    - {connect_to: %s, roles: [%s]}\n' "$(address "$host")" "$roles"
    done
  } >"$CONFIG"
}

# start ARGUMENT...: in the background, with its pid in $PID and its output in $OUT.background.
start() {
  : >"$OUT.background"
  "$LAB_SOURCE/lab" ctl "$OOINSTALL" -u -c "$CONFIG" "$@" >"$OUT.background" 2>&1 &
  PID=$!
}

# reaches PATTERN: waits until the background run has printed it.
reaches() {
  until grep -qE -- "$1" "$OUT.background"; do
    kill -0 "$PID" 2>/dev/null || fail "it ended before printing '$1':"$'\n'"$(<"$OUT.background")"
    sleep 0.2
  done
}

finishes() { wait "$PID" || fail "the background run failed:"$'\n'"$(<"$OUT.background")"; }

# exits CODE ARGUMENT...: runs ooinstall, with its output in $OUT. No command may lose a comment.
exits() {
  local status=0 comment
  lab ctl env ${CONTROL_PATH:+"PATH=$CONTROL_PATH"} "$OOINSTALL" -u -c "$CONFIG" "${@:2}" >"$OUT" 2>&1 || status=$?
  cat "$OUT" >>"$WORK/transcript"
  ((status == $1)) || fail "ooinstall ${*:2} exited $status, not $1:"$'\n'"$(<"$OUT")"
  for comment in "${COMMENTS[@]}"; do grep -qF "$comment" "$CONFIG" || fail "ooinstall $2 lost the comment '$comment'"; done
}

oo() { exits 0 "$@"; }

# From here on, `exits` finds no program but ssh.
with_only_ssh() {
  CONTROL_PATH=$WORK/only-ssh
  mkdir "$CONTROL_PATH"
  ln -s "$LAB/conda/ssh/ssh" "$CONTROL_PATH"
}

# elsewhere CODE EDIT ARGUMENT...: like `exits`, from a fresh folder, with a copy of the config after sed's EDIT.
elsewhere() {
  local folder
  folder=$(mktemp -d -p "$WORK")
  sed -E "$2" "$CONFIG" >"$folder/installer.cfg.yml"
  CONFIG=$folder/installer.cfg.yml exits "$1" "${@:3}"
}

record() { k -n kube-system get secret ooinstall-record -o 'jsonpath={.data.record}' | base64 -d | gunzip; }

said() { grep -qE -- "$1" "$OUT" || fail "expected '$1' in:"$'\n'"$(<"$OUT")"; }

never_said() { ! grep -qE -- "$1" "$OUT" || fail "did not expect '$1' in:"$'\n'"$(<"$OUT")"; }

# says_soon CODE PATTERN ARGUMENT...: for what takes the cluster a while to notice.
says_soon() {
  local deadline=$((SECONDS + 120))
  until (exits "$1" "${@:3}" && said "$2") 2>"$WORK/last"; do
    ((SECONDS < deadline)) || fail "$(<"$WORK/last")"
    sleep 2
  done
}

setting() { sed -i "s|^deployment:|&\n  $1|" "$CONFIG"; } # 'KEY: VALUE'

api_flag() { sed -i "s|^      extraArgs: \[|&{name: $1, value: \"$2\"}, |" "$CONFIG"; } # NAME VALUE
without_api_flag() { sed -i "s|{name: $1, value: [^}]*}, ||" "$CONFIG"; }

use_archives() { sed 's/^/  /' "$LAB/archives.yml" | sed -i '/^deployment:/r /dev/stdin' "$CONFIG"; }

# as_upstream: kubeadm chooses and upgrades etcd, as it does outside the lab.
as_upstream() { sed -i -e '/etcd: {local: {imageTag/d' -e '/kubeadm_upgrade_config:/d' -e '/etcdUpgrade: false/d' "$CONFIG"; }

# for_current_releases: from 1.35 the kubelet refuses cgroup v1, and from 1.36 the lab's packaged containerd is too old.
for_current_releases() {
  as_upstream
  use_archives
  [[ -f /sys/fs/cgroup/cgroup.controllers ]] || sed -i 's/^  kubelet_config:/&\n    failCgroupV1: false/' "$CONFIG"
}

kubelet_releases() { k get nodes -o 'jsonpath={.items[*].status.nodeInfo.kubeletVersion}' | sed -E 's/v(1\.[0-9]+)[^ ]*/\1/g'; }

# As each member itself tells.
etcd_releases() { etcd endpoint status --cluster -w fields | sed -nE 's/^"Version" : "(3\.[0-9]+).*/\1/p' | xargs; }

containerd_releases() { k get nodes -o 'jsonpath={.items[*].status.nodeInfo.containerRuntimeVersion}' | sed -E 's|containerd://v?([0-9]+)[^ ]*|\1|g'; }

# filter NAME RULE, and unfilter NAME: a fault in the network, among the hosts of the first subnet.
filter() { lab switch nft "table bridge $1 { chain forward { type filter hook forward priority 0; $2; }; }"; }
unfilter() { lab switch nft "delete table bridge $1"; }
# As the large clouds do, it drops packets whose source is no host's address.
filter_sources() { filter cloud 'ether type ip ip saddr != 10.77.0.0/24 drop'; }

add_packages() { on "$1" "apt-get -qq update && DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends ${*:2}" >/dev/null 2>&1; }

files() { on "$1" 'find /etc /usr/local /opt /var/lib -xdev \( -path /var/lib/dpkg -o -path /var/lib/apt -o -path /var/lib/systemd \) -prune -o -type f -print | sort'; }

settings_of() { on "$1" 'sha256sum /etc/kubernetes/manifests/* /var/lib/kubelet/config.yaml /etc/ooinstall/kubelet.conf.d/* /etc/containerd/config.toml'; }

test_objects() { k -n kube-system get pods,jobs -l ooinstall.io/test -o name; }

has_route_to() { on "$1" "ip route | grep -q '^$(k get node "$2" -o 'jsonpath={.spec.podCIDR}') via'"; } # FROM-NODE TO-NODE

equal() { [[ $2 == "$3" ]] || fail "$1: expected '$2', found '$3'"; } # WHAT EXPECTED FOUND

nodes() { k get nodes -o name | sed 's|node/||' | xargs; }

cordoned() { k get nodes --field-selector spec.unschedulable=true -o name; }

boot_ids() { # NAME...
  local host
  for host; do on "$host" cat /proc/sys/kernel/random/boot_id; done
}

# The nodes of the DNS pods that are ready.
dns_nodes() {
  k -n kube-system get pods -l k8s-app=kube-dns --no-headers -o wide | awk '$2 == "1/1" && $3 == "Running" {print $(NF - 2)}' | sort | xargs
}

members() { etcd member list | awk -F', ' '{print $3}' | sort | xargs; }

VIRTUAL_IP=10.77.0.100
holders() { # MASTER...
  local master
  for master; do [[ -z $(on "$master" ip -o addr show to $VIRTUAL_IP) ]] || echo "$master"; done | xargs
}

server_in() { sed -n 's/^ *server: *//p' "$1" | xargs; } # KUBECONFIG

# remember NAME, then later recall: an object written before a change is still there after it.
remember() { retry 60 k create configmap "$1" --from-literal "kept=$1" >/dev/null && KEPT+=("$1"); }
KEPT=()

recall() {
  local name
  for name in "${KEPT[@]}"; do equal "configmap $name" "$name" "$(retry 60 k get configmap "$name" -o 'jsonpath={.data.kept}')"; done
}

# outside ARGUMENT...: kubectl on the control machine, with what `ooinstall kubeconfig` wrote.
outside() { lab ctl "$KUBECTL" --kubeconfig "$WORK/kubeconfig" --cache-dir "$WORK/cache" --request-timeout 5s "$@"; }
KUBECTL=$LAB/conda/1.34.3/bin/kubectl

# under_writes ARGUMENT...: like `oo`, and no write with that kubeconfig may fail meanwhile.
under_writes() {
  local writes=0
  start "$@"
  while kill -0 "$PID" 2>/dev/null; do
    outside --request-timeout 30s annotate --overwrite configmap written "write=$((writes += 1))" >/dev/null ||
      fail "write $writes failed during ooinstall $*:"$'\n'"$(<"$OUT.background")"
    sleep 0.5
  done
  finishes
  tee -a "$WORK/transcript" <"$OUT.background" >"$OUT"
  never_said 'A request may fail'
  echo "## $1: $writes writes, none failed"
}
