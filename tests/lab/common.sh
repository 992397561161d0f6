# shellcheck shell=bash
# Helpers for scenario scripts. Hosts: lb is 10.77.0.10, mN is .(10+N), wN is .(20+N), and fN is 10.77.1.(240+N),
# behind a router.
LAB_SOURCE=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
export LAB=${LAB:-/var/tmp/ooinstall-lab}
MIRROR=10.77.0.1

lab() { "$LAB_SOURCE/lab" "$@"; }

fail() { echo "FAIL: $*" >&2; exit 1; }

octet() { # NAME
  case $1 in
    lb) echo 10 ;;
    m[1-9]) echo $((10 + ${1#m})) ;;
    w[1-9]) echo $((20 + ${1#w})) ;;
    f[1-9]) echo $((240 + ${1#f})) ;;
    *) fail "no address for $1" ;;
  esac
}

address() { if [[ $1 == f* ]]; then echo "10.77.1.$(octet "$1")"; else echo "10.77.0.$(octet "$1")"; fi; }

# boot NAME[:bare|:newer]...: starts hosts, new or stopped, and waits for SSH.
boot() {
  local host
  for host; do
    [[ $host == *:* ]] || host+=:up
    lab "${host#*:}" "${host%:*}" "$(octet "${host%:*}")"
  done
  lab wait "${@%:*}"
}

reboot_hosts() { # NAME...
  each halt_host "$@"
  boot "$@"
}

halt_host() { lab stop "$1"; }

# on NAME COMMAND...: as root; like ssh, the words are joined and read by the host's shell.
on() { lab ssh "$@"; }

# k ARGUMENT...: kubectl on the master $VIA.
k() { on "${VIA:-m1}" kubectl --kubeconfig /etc/kubernetes/admin.conf "${@@Q}"; }

# etcd ARGUMENT...: etcdctl in the etcd pod of the master $VIA.
etcd() {
  local pki=/etc/kubernetes/pki/etcd
  k -n kube-system exec "etcd-${VIA:-m1}" -- etcdctl --cacert $pki/ca.crt \
    --cert $pki/healthcheck-client.crt --key $pki/healthcheck-client.key "$@"
}

# retry SECONDS COMMAND...: shows only the last attempt's errors.
retry() {
  local deadline=$((SECONDS + $1)) errors
  shift
  until { errors=$("$@" 2>&1 >&3); } 3>&1; do
    if ((SECONDS >= deadline)); then
      echo "gave up on: $*"$'\n'"$errors" >&2
      return 1
    fi
    sleep 1
  done
}

# each FUNCTION NAME...: runs the function for all hosts at once.
each() {
  local host pid pids=() status=0
  for host in "${@:2}"; do
    "$1" "$host" &
    pids+=($!)
  done
  for pid in "${pids[@]}"; do wait "$pid" || status=1; done
  return $status
}

timed() { # LABEL COMMAND...
  local started=$SECONDS
  "${@:2}"
  echo "## $1: $((SECONDS - started)) s"
}

# The lines of one map in settings.yml, without their indent.
lab_setting() { sed -n "/^$1:/,/^[^ ]/s/^  //p" "$LAB_SOURCE/settings.yml"; }

# As documents for a config of plain kubeadm.
lab_node_settings() {
  cat <<E
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
$(lab_setting kube_proxy_config)
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
$(lab_setting kubelet_config)
E
}

ready() { retry 180 k wait --for=condition=Ready node --all --timeout=10s; }

# running NAME: the kubelet's, containerd's and containers' pids, to show that nothing restarted.
running() { on "$1" 'systemctl show -p MainPID kubelet containerd; ctr -n k8s.io tasks ls | grep RUNNING | sort'; }

# A DNS pod that was replaced takes seconds to stop, and would count as running until then.
await_stopping_pods() { retry 90 no_pod_is_stopping || fail "a pod does not stop"; }

no_pod_is_stopping() {
  local stopping
  stopping=$(k get pods -A -o 'jsonpath={.items[*].metadata.deletionTimestamp}') && [[ -z $stopping ]]
}

# running_but_dns NAME: likewise, without DNS's own containers, which follow the nodes.
running_but_dns() {
  local dns
  dns=$(on "$1" 'ctr -n k8s.io containers ls -q "labels.\"io.kubernetes.pod.name\"~=^coredns-"')
  running "$1" | grep -vF "${dns:-no container}"
}

web_pod() { # NODE
  k apply -f - >/dev/null <<E
apiVersion: v1
kind: Pod
metadata: {name: web-$1, labels: {app: web-$1}}
spec:
  nodeName: $1
  terminationGracePeriodSeconds: 0
  containers:
    - name: web
      image: $MIRROR:5000/k8s/busybox:lab
      command: [sh, -c, "hostname >/tmp/index.html; exec httpd -f -h /tmp"]
---
apiVersion: v1
kind: Service
metadata: {name: web-$1}
spec: {selector: {app: web-$1}, ports: [{port: 80}]}
E
}

fetch_from() { k exec "web-$1" -- timeout 3 wget -qO- "http://$2"; }

answers() { [[ $(fetch_from "$1" "$3/") == "web-$2" ]]; } # FROM-NODE TO-NODE ADDRESS

pod_answers() { answers "$1" "$2" "$(k get pod "web-$2" -o 'jsonpath={.status.podIP}')"; }

# smoke NODE NODE: a pod on the first reaches a pod on the second by address, Service and DNS name,
# and reaches the mirror, which has no route back to pods and so needs masquerading.
smoke() {
  retry 90 web_pod "$1" &&
    retry 90 web_pod "$2" &&
    retry 120 pod_answers "$1" "$2" &&
    retry 90 answers "$1" "$2" "$(k get service "web-$2" -o 'jsonpath={.spec.clusterIP}')" &&
    retry 120 answers "$1" "$2" "web-$2.default.svc.cluster.local" &&
    retry 30 fetch_from "$1" $MIRROR/release/ >/dev/null &&
    echo "web-$1 reaches web-$2 by address, Service and DNS, and the mirror"
}
