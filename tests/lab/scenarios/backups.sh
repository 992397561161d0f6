# shellcheck shell=bash disable=SC2034
# What the scenarios of `restore` share.
BACKUP=$(mktemp -d -p "$WORK")/backup.tar

# The API server knows its keys by another path than the host does.
ENCRYPTION=/srv/keys/encryption.yml
encrypt_secrets() {
  cat >"$WORK/encryption.yml" <<E
apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
  - resources: [secrets]
    providers:
      - secretbox: {keys: [{name: first, secret: $(head -c 32 /dev/urandom | base64)}]}
E
  setting "kube_files: [{src: encryption.yml, dest: $ENCRYPTION, roles: [master]}]"
  sed -i 's|^    apiServer:|&\n      extraVolumes: [{name: keys, hostPath: /srv/keys, mountPath: /etc/keys, readOnly: true}]|' "$CONFIG"
  api_flag encryption-provider-config /etc/keys/encryption.yml
}

OTHER_KEY="s/secret: [^}]*/secret: $(head -c 32 /dev/zero | base64)/"

secret_is_readable() { equal "an encrypted Secret" swordfish "$(k get secret password -o 'jsonpath={.data.word}' | base64 -d)"; }

has_configmap() { [[ -n $(retry 60 k get configmap "$1" --ignore-not-found -o name) ]]; }

# What users hold before the worst day, and need after it.
issue_credentials() {
  oo kubeconfig -o "$WORK/kubeconfig"
  k create clusterrolebinding reader --clusterrole view --serviceaccount default:default >/dev/null
  TOKEN=$(k create token default --duration 4h)
}

old_credentials_work() {
  retry 60 outside get nodes >/dev/null
  sed '/client-\(certificate\|key\)-data/d' "$WORK/kubeconfig" >"$WORK/anonymous"
  lab ctl "$KUBECTL" --kubeconfig "$WORK/anonymous" --cache-dir "$WORK/cache" --token "$TOKEN" get pods >/dev/null
}

web_process() { on "$1" pgrep -x httpd; } # NODE

# replace_machines NAME[:KIND]...: blank ones, at the same addresses.
replace_machines() {
  local host
  for host; do lab rm "${host%:*}"; done
  boot "$@"
}

# killed_at PATTERN ARGUMENT...: kills the run once it has printed that, and waits until its lock has ended.
killed_at() {
  start "${@:2}"
  reaches "$1"
  kill -KILL "$PID"
  wait "$PID" 2>/dev/null || true
  retry 90 on m1 'flock -n /run/ooinstall.lock true'
}
