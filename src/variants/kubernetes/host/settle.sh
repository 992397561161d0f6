# shellcheck shell=bash
# Waits for this master's API server. A new kubelet may restart it, so one good answer is not enough.
settled() {
  local i reported
  reported=$(kube get node "$NODE_NAME" -o 'jsonpath={.status.nodeInfo.kubeletVersion}') || return
  [[ $reported == "$VERSION" ]] || { echo "the kubelet still reports $reported" >&2; return 1; }
  kube -n kube-system wait pod --for condition=Ready --timeout 10s -l tier=control-plane \
    --field-selector "spec.nodeName=$NODE_NAME" >/dev/null || return
  for ((i = 0; i < 5; i++)); do
    sleep 1
    api_ready "$API" || return
  done
}
retry 300 settled
