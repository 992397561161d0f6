# shellcheck shell=sh disable=SC2154
# Looks for the causes of trouble on this host, and changes nothing.
exec 2>/dev/null
give began date +%s

reach() { timeout 3 bash -c 'exec 3<>"/dev/tcp/$0/$1"' "$1" "$2"; } # ADDRESS PORT
unreached() {
  command -v bash >/dev/null && command -v timeout >/dev/null || return 0
  for target in $targets; do
    { reach "${target%:*}" "${target##*:}" || reach "${target%:*}" "${target##*:}" || echo "$target"; } &
  done
  wait
}

# Each is "KIND NAME STATE PID AGE".
show() { systemctl show -p "$2" "$1.service" | cut -d= -f2-; } # UNIT PROPERTY
sample() {
  for unit in $units; do
    case $(show "$unit" LoadState) in '' | not-found) continue ;; esac
    pid=$(show "$unit" MainPID)
    echo "unit $unit $(show "$unit" SubState) ${pid:-0} $(ps -o etimes= -p "$pid" || echo 0)"
  done
  command -v ps >/dev/null || return 0
  for pod in $static_pods; do
    process=$(ps -eo pid=,etimes=,args= | awk -v name="$pod" '{sub(/.*\//, "", $3)} $3 == name {print $1, $2; exit}')
    if [ ! -f "/etc/kubernetes/manifests/$pod.yaml" ]; then
      echo "pod $pod missing 0 0"
    elif [ -n "$process" ]; then
      echo "pod $pod running $process"
    else
      echo "pod $pod exited 0 0"
    fi
  done
}

# Newest first, but for a start that is under way, which has yet to say why it ends.
backwards() {
  awk '{lines[NR] = $0}
    /\.service: Scheduled restart/ {start = NR}
    /\.service: (Main process exited|Deactivated|Succeeded)/ {start = 0}
    END {for (at = start ? start : NR; at; at--) print lines[at]}'
}
unit_lines() {
  journalctl -u "$1.service" -n 200 -o cat --no-pager | backwards |
    grep -vE '^Start(ed|ing) |\.service: (Sched|Consumed|Failed with|Deact|Unit proc|Found left|This usu)' |
    cut -c-400 | awk 'NF && !seen[substr($0, 31)]++' | head -n 4 | tac
}
pod_lines() {
  log=$(find /var/log/pods/kube-system_"$1"-*/ -name '*.log' -size +0 -printf '%T@ %p\n' | sort -n | tail -n 1)
  if [ -n "$log" ]; then tail -n 30 "${log#* }" | cut -d' ' -f4- | cut -c-400 | grep . | tail -n 4; fi
  journalctl -u kubelet -n 300 -o cat --no-pager | grep -F "$1" | grep -E 'manifest|ErrImage|CreateContainer|RunContainer' | tail -n 1 | cut -c-400
}

# One that has only just started, or is between two starts, gets a second look.
first=$(sample)
second=$first
if echo "$first" | awk '$5 < 15 && $3 !~ /^(dead|failed|missing)$/ && NF {young = 1} END {exit !young}'; then
  sleep 4
  second=$(sample)
fi
echo "$second" | while read -r kind name state pid _; do
  before=$(echo "$first" | awk -v key="$kind $name" '$1 " " $2 == key {print $4}')
  case $kind:$state in
    :) continue ;;
    unit:running | pod:running) if [ "$before" = "$pid" ] || [ "$before" = 0 ]; then continue; else state=crashing; fi ;;
    unit:dead | unit:stop*) state=stopped ;;
    pod:missing) ;;
    *) state=crashing ;;
  esac
  give "$kind $name $state" "${kind}_lines" "$name"
done

folders=$(for folder in / /var/log /var/lib/etcd /var/lib/kubelet /var/lib/containerd /var/lib/rancher \
  "$(sed -n 's/.*--data-dir=//p' /etc/kubernetes/manifests/etcd.yaml)"; do [ ! -d "$folder" ] || echo "$folder"; done)
# shellcheck disable=SC2086 # a list
{
  give blocks timeout 10 df -Pk $folders
  give inodes timeout 10 df -Pi $folders
}

end_of() { # a certificate, or a kubeconfig that holds one
  case $1 in
    *.conf) awk '$1 == "client-certificate-data:" {print $2}' "$1" | base64 -d ;;
    *) cat "$1" ;;
  esac | openssl x509 -noout -enddate
}
for file in $certificates; do
  [ ! -f "$file" ] || give "certificate $file" end_of "$file"
done
# shellcheck disable=SC2016 # for awk
give listening awk '$4 == "0A" {print $2}' /proc/net/tcp /proc/net/tcp6
give unreached unreached
give ended date +%s
