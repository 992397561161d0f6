# shellcheck shell=sh disable=SC2154
# A host's logs and state. It reads no key, kubeconfig or environment, and no log of a user's pod.
exec 2>/dev/null
end_of() { "$@" 2>&1 | tail -c "$most"; }
state() {
  uname -a
  uptime
  date -u
  free -m
  df -hP / /var/log /var/lib/etcd /var/lib/kubelet /var/lib/containerd
  ip -br addr
  ip route
  systemctl list-units --failed --no-pager
  ss -ltn
}
give 'log state.txt' end_of state
for unit in $units; do
  [ "$(systemctl show -p LoadState "$unit.service")" = LoadState=not-found ] ||
    give "log $unit.log" end_of journalctl -u "$unit.service" -n 2000 -o short-iso --no-pager
done
for pod in $static_pods; do
  # The last attempt may have only just begun.
  number=0
  find /var/log/pods/kube-system_"$pod"-*/ -name '*.log' -printf '%T@ %p\n' | sort -rn | head -n 2 | while read -r _ log; do
    give "log $pod.$number.log" end_of cat "$log"
    number=$((number + 1))
  done
  [ ! -f "/etc/kubernetes/manifests/$pod.yaml" ] ||
    give "log $pod.yaml" end_of sed '/^    env:/,/^    [a-z]/{/^    [a-df-z]/!d}' "/etc/kubernetes/manifests/$pod.yaml"
done
