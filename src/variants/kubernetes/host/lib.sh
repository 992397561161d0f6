# shellcheck shell=bash disable=SC2034
# Precedes every step. A step reports what it did with `changed`, and is safe to run again.
set -euo pipefail
umask 022
export LC_ALL=C PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
# With a registry's login in its config, containerd 2 would have each `ctr` put a warning among a step's errors.
export CONTAINERD_SUPPRESS_DEPRECATION_WARNINGS=1
unset IMAGES
STATE=/var/lib/ooinstall
# "KIND VALUE" lines, each written before the change that it describes; uninstall undoes them.
JOURNAL=$STATE/journal
ADMIN=/etc/kubernetes/admin.conf
API=$OWN_API
KUBELET_SERVICE=/etc/systemd/system/kubelet.service
KUBELET_HOST_SETTINGS=/etc/ooinstall/kubelet.conf.d/10-host.conf
KUBELET_OWN_SETTINGS=/etc/ooinstall/kubelet.conf.d/20-settings.conf
KUBELET_CONFIG=/var/lib/kubelet/config.yaml
# The kubelet restarts when one of these changes.
KUBELET_FILES=("$KUBELET_SERVICE" "$KUBELET_HOST_SETTINGS" "$KUBELET_OWN_SETTINGS" "$STATE/applied/kubelet")
# It exists while a restore is under way.
RESTORING=$STATE/restore
VIRTUAL_IP_UNIT=ooinstall-virtual-ip.service
VIRTUAL_IP_CONFIG=/etc/ooinstall/virtual-ip.conf

die() { echo "$*" >&2; exit 1; }
changed() { echo "changed: $*"; }
notice() { echo "ooinstall notice: $*"; } # shown to the user
have() { command -v "$1" >/dev/null; }
is_given() { [[ -n ${TEXT_OF[$1]+yes} ]]; } # PATH: whether ooinstall has sent that file with the script

# A step outlives its connection, so the next run waits for it.
exec 9>/run/ooinstall-step.lock
flock -w 900 9 || die "a step of an earlier run is still running on this host"
# Its name is fixed, so that a document may name a path in it.
TMP=/run/ooinstall-step
rm -rf $TMP
mkdir -m 700 $TMP
trap 'rm -rf "$TMP"' EXIT

retry() { # SECONDS COMMAND...; shows only the last attempt's errors
  local deadline=$((SECONDS + $1))
  until "${@:2}" 2>"$TMP/errors"; do
    ((SECONDS < deadline)) || { cat "$TMP/errors" >&2; return 1; }
    sleep 0.5
  done
}

logged() { # COMMAND...; silent unless it fails
  "$@" >"$TMP/log" 2>&1 || { tail -n 25 "$TMP/log" >&2; return 1; }
}

# A proxy's URL may hold a password, so it lives in one file that only root can read.
set_proxy() {
  local path=$STATE/proxy.env
  if is_given $path; then
    install -d -m 700 $STATE
    echo "${TEXT_OF[$path]}" >$TMP/proxy.env
    cmp -s $TMP/proxy.env $path || replace $TMP/proxy.env $path 600
  elif [[ -f $path ]]; then
    keep_for_undo $path
    rm $path
    changed "removed the proxy settings"
  fi
}

proxied() (
  set -a
  # shellcheck source=/dev/null
  [[ ! -f $STATE/proxy.env ]] || . $STATE/proxy.env
  "$@"
)

# Cluster traffic takes no proxy, and kubeadm would copy one into pods.
direct() (
  unset {http,https,all,no}_proxy {HTTP,HTTPS,ALL,NO}_PROXY
  "$@"
)

kubeadm() { direct /usr/local/bin/kubeadm "$@"; }
kube() { direct /usr/local/bin/kubectl --kubeconfig $ADMIN --cache-dir "$TMP/cache" --server "$API" --request-timeout 30s "$@"; }
write_own_admin_config() { sed "s|server: .*|server: $API|" $ADMIN >$TMP/admin.conf; } # for kubeadm to ask this master
as_node() { direct /usr/local/bin/kubectl --kubeconfig /etc/kubernetes/kubelet.conf --cache-dir "$TMP/cache" --request-timeout 30s "$@"; }
api_ready() { direct curl -gfsS -m 5 -o /dev/null --cacert /etc/kubernetes/pki/ca.crt "$1/readyz"; }
server_of() { awk '$1 == "server:" {print $2}' "$1"; }
recorded_config() { kube -n kube-system get configmap kubeadm-config -o 'jsonpath={.data.ClusterConfiguration}'; }

etcdctl() { # asks this master's member only
  local pki=/etc/kubernetes/pki/etcd
  kube --request-timeout 10m -n kube-system exec "etcd-$NODE_NAME" -- etcdctl --cacert $pki/ca.crt \
    --cert $pki/healthcheck-client.crt --key $pki/healthcheck-client.key "$@"
}

noted() { [[ -f $JOURNAL && $'\n'$(<$JOURNAL)$'\n' == *$'\n'"$*"$'\n'* ]]; }
entries() { [[ ! -f $JOURNAL ]] || sed -n "s/^$1 //p" $JOURNAL; }
note() {
  noted "$@" && return
  [[ -d $STATE ]] || mkdir -m 700 $STATE
  echo "$*" >>$JOURNAL
  sync $JOURNAL
}

folder() { # PATH
  [[ -n $1 && ! -d $1 ]] || return 0
  folder "$(dirname "$1")"
  note folder "$1"
  mkdir "$1"
}

is_claimed() { noted created "$1" || noted replaced "$1"; }

# Call before writing PATH: uninstall then deletes it, or puts the original back.
claim() {
  is_claimed "$1" && return
  folder "${1%/*}"
  if [[ -e $1 || -L $1 ]]; then
    mkdir -p "$STATE/original${1%/*}"
    cp -aT "$1" "$STATE/original$1"
    note replaced "$1"
  else
    note created "$1"
  fi
}

# Uninstall empties these folders of whatever is not in them now.
adopt() {
  local dir entry
  for dir; do
    noted adopted "$dir" && continue
    folder "$dir"
    while IFS= read -r entry; do note foreign "$entry"; done < <(find "$dir/" -mindepth 1 -maxdepth 1)
    note adopted "$dir"
  done
}

# A step that can roll back sets UNDO to a folder. It keeps each file as it was before its first change.
keep_for_undo() { # PATH
  [[ -n ${UNDO-} && ! -e $UNDO/old$1 && ! -e $UNDO/absent$1 ]] || return 0
  mkdir -p "$UNDO"/{old,absent}"${1%/*}"
  if [[ -e $1 ]]; then cp -aT "$1" "$UNDO/old$1"; else touch "$UNDO/absent$1"; fi
  sync -f "$UNDO"
}

replace() { # SOURCE PATH MODE; atomic
  # The kubelet would run a second manifest, but skips one whose name starts with a dot.
  local new=${2%/*}/.${2##*/}.ooinstall
  keep_for_undo "$2"
  install -m "$3" "$1" "$new"
  sync "$new"
  mv -f "$new" "$2"
  changed "$2"
}

# Call before overwriting or deleting a file of ours. The journal has the digest of each version that we wrote.
keep_if_edited() { # PATH
  if [[ ! -f $1 ]] || ! is_claimed "$1" || noted wrote "$(digest "$1") $1"; then return; fi
  cmp -s "$1" "$STATE/original$1" && return
  # Without any digest there is no telling, so the two files that people do edit are kept.
  if ! entries wrote | sed 's|^[^/]*||' | grep -xF -- "$1" >/dev/null; then
    [[ $1 == /etc/haproxy/haproxy.cfg || $1 == /etc/containerd/config.toml ]] || return 0
  fi
  keep_copy "$1"
}

keep_copy() { # PATH
  local copy
  copy=/var/backups/ooinstall/edited$1.$(date -u +%Y%m%dT%H%M%SZ)
  (umask 077 && mkdir -p "${copy%/*}")
  cp -a "$1" "$copy"
  notice "$1 may hold changes of yours, so it is kept as $copy"
}

put() { # PATH CONTENT [MODE]
  printf '%s\n' "$2" >"$TMP/content"
  cmp -s "$TMP/content" "$1" && return
  put_file "$1" "$TMP/content" "${3:-644}"
}

put_given() { put "$1" "${TEXT_OF[$1]}" "${MODE_OF[$1]}"; } # PATH

put_file() { # PATH SOURCE MODE
  keep_if_edited "$1"
  claim "$1"
  note wrote "$(digest "$2") $1"
  replace "$2" "$1" "$3"
}

discard() { # PATH
  keep_if_edited "$1"
  keep_for_undo "$1"
  rm "$1"
  changed "removed $1"
}

# kubeadm's own files go with their folders at an uninstall, so they are only watched for edits.
note_kubeadms_files() {
  local path
  for path in $KUBELET_CONFIG /etc/kubernetes/manifests/{etcd,kube-{apiserver,controller-manager,scheduler}}.yaml; do
    [[ ! -f $path ]] || note wrote "$(digest "$path") $path"
  done
}

rewrite_kubeadms() { # PATH SOURCE MODE
  noted wrote "$(digest "$1") $1" || keep_copy "$1"
  note wrote "$(digest "$2") $1"
  replace "$2" "$1" "$3"
}

repoint() { # KUBECONFIG
  url=$API_URL awk '$1 == "server:" {sub(/server:.*/, ""); $0 = $0 "server: " ENVIRON["url"]} 1' "$1" >"$TMP/repointed"
  replace "$TMP/repointed" "$1" 600
}

# What has taken effect is recorded after the fact, so an interrupted step is finished by the next run.
applied() { [[ -f $STATE/applied/$1 && $(<"$STATE/applied/$1") == "$2" ]]; }
mark() { { [[ -d $STATE/applied ]] || mkdir -p $STATE/applied; } && echo "$2" >"$STATE/applied/$1"; }
digest() { { cat "$@" 2>/dev/null || true; } | sha256sum; }

note_unit() { # UNIT: how it was before we touched it
  noted unit "$1" && return
  if systemctl -q is-enabled "$1" 2>/dev/null; then note was-enabled "$1"; fi
  if systemctl -q is-active "$1"; then note was-active "$1"; fi
  note unit "$1"
}

enable_unit() { # UNIT; it takes effect at the next boot, so systemd need not reload for it
  note_unit "$1"
  systemctl -q is-enabled "$1" || { systemctl -q --no-reload enable "$1"; changed "enabled $1"; }
}

run_unit() { # UNIT VERB FILE...: keeps it running, and applies VERB when the files have changed
  local sum
  sum=$(digest "${@:3}")
  enable_unit "$1"
  if applied "$1" "$sum" && systemctl -q is-active "$1"; then return; fi
  systemctl daemon-reload
  systemctl "$2" "$1" || die "$1 did not start: $(journalctl -u "$1" -n 10 -o cat --no-pager)"
  mark "$1" "$sum"
  changed "$2 $1"
}

withdraw_unit() { # UNIT CONFIG; the config goes last, since it tells ooinstall that something is left
  if [[ -f /etc/systemd/system/$1 ]]; then
    systemctl -q disable --now "$1"
    discard "/etc/systemd/system/$1"
    systemctl daemon-reload
  fi
  [[ ! -f $2 ]] || discard "$2"
}

# Call before this master's API server stops. keepalived gives the address up, and does not take it back.
hand_over_virtual_ip() {
  local address
  grep -qs unicast_peer $VIRTUAL_IP_CONFIG || return 0
  address=$(sed -n 's/^# virtual_ip=//p' $VIRTUAL_IP_CONFIG)
  [[ -z $(ip -o addr show to "$address") ]] || systemctl try-restart $VIRTUAL_IP_UNIT
}

has_program() { applied "$1" "$VERSION" && [[ -x /usr/local/bin/$1 ]]; }

install_program() { # NAME, from the verified downloads
  has_program "$1" && return
  claim "/usr/local/bin/$1"
  local download=$STATE/downloads/$VERSION/$1 new=/usr/local/bin/.$1.ooinstall
  # On one file system, a link saves copying it.
  ln -f "$download" "$new" 2>/dev/null || { install -m 755 "$download" "$new" && sync "$new"; }
  if [[ $new -ef /usr/local/bin/$1 ]]; then rm "$new"; else mv -f "$new" "/usr/local/bin/$1"; fi
  changed "/usr/local/bin/$1"
  mark "$1" "$VERSION"
  rm "$download"
}

wanted_kubeadm() {
  if has_program kubeadm; then kubeadm "$@"; else direct "$STATE/downloads/$VERSION/kubeadm" "$@"; fi
}

# Sets IMAGES to those of KUBEADM_CONFIG, once for a script and all its parts.
list_images() {
  [[ -z ${IMAGES-} ]] || return 0
  echo "$KUBEADM_CONFIG" >$TMP/images.yml
  IMAGES=$(wanted_kubeadm config images list --config $TMP/images.yml)
}

# Preflight accepts a host without `python3`. The names that outlast an upgrade of Python come first.
find_python() {
  local name
  for name in python3 /usr/libexec/platform-python python3.{14..8} python; do
    "$name" -I -c 'import ssl' 2>/dev/null || continue
    command -v "$name"
    return
  done
  die "this host needs Python 3 with its module ssl, as python3"
}

# kubeadm has started on this host and not finished.
UNFINISHED=$STATE/unfinished
is_member() { [[ -f /etc/kubernetes/kubelet.conf && ! -f $UNFINISHED ]]; }
finish() { note_kubeadms_files && sync -f /etc/kubernetes /var/lib/kubelet && rm $UNFINISHED && sync $STATE; }

# Stops the kubelet and removes every pod, without asking the API or etcd.
stop_pods() {
  local id
  systemctl stop kubelet.service 2>/dev/null || true
  have containerd && timeout 60 systemctl start containerd.service || return 0
  # Only kubeadm can take pods down in good order, but it also empties folders that hold the user's
  # files. So it is shown empty ones; with no kubeconfig it asks no API either.
  # shellcheck disable=SC2016 # for the inner shell to expand
  timeout 120 unshare --mount --propagation private sh -ec '
    findmnt -ln -o TARGET | grep ^/var/lib/kubelet/ | sort -r | xargs -r -d "\n" umount -l
    for dir in /etc/kubernetes /var/lib/kubelet /var/lib/etcd; do [ ! -d $dir ] || mount -t tmpfs tmpfs $dir; done
    exec /usr/local/bin/kubeadm reset --force --skip-phases remove-etcd-member \
      --cri-socket unix:///run/containerd/containerd.sock' >/dev/null 2>&1 || true
  for id in $(timeout 30 ctr -n k8s.io containers ls -q); do
    noted foreign-container "$id" && continue
    # While it runs, removing it would wait on the output that containerd is reading.
    if timeout 30 ctr -n k8s.io tasks kill --all --signal SIGKILL "$id" >/dev/null 2>&1; then sleep 1; fi
    timeout 30 ctr -n k8s.io tasks rm -f "$id" >/dev/null 2>&1 || true
    timeout 30 ctr -n k8s.io containers rm "$id" >/dev/null 2>&1 || true
  done
}

holds_shipped() { # PATH
  local file
  while IFS= read -r file; do
    if [[ -f $file && $file/ == "$1"/* ]]; then return 0; fi
  done < <(entries shipped)
  return 1
}

# Deletes what has appeared in adopted folders. Mounts go first: a volume's data is not ours.
empty() {
  local dir path
  for dir; do
    if [[ ! -d $dir ]] || ! noted adopted "$dir"; then continue; fi
    while IFS= read -r path; do
      # Below a folder that is bound onto itself, each mount is listed twice, and both go at once.
      umount "$path" 2>/dev/null || umount -l "$path" 2>"$TMP/errors" || ! findmnt -M "$path" >/dev/null ||
        die "cannot unmount $path: $(<"$TMP/errors")"
    done < <(findmnt -ln -o TARGET | below=$(realpath "$dir")/ awk 'index($0, ENVIRON["below"]) == 1' | sort -r)
    while IFS= read -r path; do
      noted foreign "$path" || noted adopted "$path" || holds_shipped "$path" || rm -rf --one-file-system "$path"
    done < <(find "$dir/" -mindepth 1 -maxdepth 1)
  done
}
