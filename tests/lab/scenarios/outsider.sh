# shellcheck shell=bash
# A machine on the hosts' subnet that is not in the cluster, and its ways to a pod.
OUTSIDER=10.77.0.99

boot_outsider() { lab light out "${OUTSIDER##*.}" && lab wait out; }

# exposed_pod NODE: a pod that also has the host port 8081, and the NodePort 30080.
exposed_pod() {
  k delete pod exposed --ignore-not-found >/dev/null
  k apply -f - >/dev/null <<E
apiVersion: v1
kind: Pod
metadata: {name: exposed, labels: {app: exposed}}
spec:
  nodeName: $1
  terminationGracePeriodSeconds: 0
  containers:
    - name: web
      image: $MIRROR:5000/k8s/busybox:lab
      command: [sh, -c, "echo exposed >/tmp/index.html; exec httpd -f -h /tmp"]
      ports: [{containerPort: 80, hostPort: 8081}]
---
apiVersion: v1
kind: Service
metadata: {name: exposed}
spec: {type: NodePort, selector: {app: exposed}, ports: [{port: 80, nodePort: 30080}]}
E
  k wait --for condition=Ready pod exposed --timeout 90s >/dev/null
  EXPOSED_NODE=$1
  EXPOSED_POD=$(k get pod exposed -o 'jsonpath={.status.podIP}')
}

outsider_gets() { [[ $(on out timeout 3 busybox wget -qO- "http://$1/" 2>/dev/null) == exposed ]]; } # HOST[:PORT]

comes_in_by_route() {
  on out ip route replace "$EXPOSED_POD" via "$(address "$EXPOSED_NODE")" || fail "the outsider has no route"
  outsider_gets "$EXPOSED_POD"
}

comes_in_by_tunnel() {
  local mac
  mac=$(on "$EXPOSED_NODE" cat /sys/class/net/vxlan-pods/address)
  on out bash -e <<E || fail "the outsider has no tunnel"
ip link del tunnel 2>/dev/null || true
ip link add tunnel type vxlan id 79 remote $(address "$EXPOSED_NODE") dstport 4789
ip link set tunnel up
ip neighbour replace $EXPOSED_POD lladdr $mac dev tunnel
ip route replace $EXPOSED_POD dev tunnel src $OUTSIDER
# The answers come back by the plain network.
sysctl -qw net.ipv4.conf.{all,eth0}.rp_filter=0
E
  outsider_gets "$EXPOSED_POD"
}

# pod_is_closed OTHER-NODE: the outsider reaches the exposed pod by its ports, and in no other way.
pod_is_closed() {
  local place
  for place in "$(address "$EXPOSED_NODE")":{8081,30080} "$(address "$1"):30080"; do
    retry 60 outsider_gets "$place" || fail "the pod does not answer at $place"
  done
  retry 30 on "$1" timeout 3 busybox wget -qO /dev/null "http://$EXPOSED_POD/" || fail "$1 does not reach the pod"
  ! comes_in_by_route || fail "an outsider reaches a pod on $EXPOSED_NODE by a route"
  if on "$EXPOSED_NODE" test -e /sys/class/net/vxlan-pods; then
    ! comes_in_by_tunnel || fail "an outsider reaches a pod on $EXPOSED_NODE through the tunnel"
  fi
}
