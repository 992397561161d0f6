# shellcheck shell=bash
# The baselines: ooinstall's work as a script over bare ssh, from the same mirror. Callers set MASTERS and WORKERS.
MASTERS=() WORKERS=()
IMAGES=$MIRROR:5000/k8s

balancer() {
  on lb 'cat >/etc/haproxy/haproxy.cfg && systemctl -q enable --now haproxy' <<E
defaults
  mode tcp
  timeout connect 2s
  timeout client 1h
  timeout server 1h
  option redispatch 1
listen api
  bind :6443
  option httpchk GET /readyz
  default-server check check-ssl verify none inter 2s fastinter 500ms downinter 500ms
$(for master in "${MASTERS[@]}"; do echo "  server $master $(address "$master"):6443"; done)
E
}

download() { # VERSION FOLDER: prints the script for a host
  cat <<E
mkdir -p $2 && cd $2
for program in kubeadm kubelet kubectl; do
  url=http://$MIRROR/release/v$1/bin/linux/\$(dpkg --print-architecture)/\$program
  curl -sfO "\$url"
  echo "\$(curl -sf "\$url.sha256")  \$program" | sha256sum --quiet -c
  chmod +x \$program
done
E
}

prepare() { # NAME
  { download "$VERSION" /usr/local/bin && cat; } <<'E' | on "$1" bash -es "$MIRROR" "v$VERSION"
sysctl -q net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
mkdir -p /etc/cni/net.d "/etc/containerd/certs.d/$1:5000"
echo "[host.\"http://$1:5000\"]" >"/etc/containerd/certs.d/$1:5000/hosts.toml"
cat >/etc/containerd/config.toml <<T
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$(kubeadm config images list --kubernetes-version "$2" --image-repository "$1:5000/k8s" | grep /pause:)"
restrict_oom_score_adj = true
cni.bin_dir = "/usr/lib/cni"
registry.config_path = "/etc/containerd/certs.d"
containerd.runtimes.runc = {runtime_type = "io.containerd.runc.v2", options = {SystemdCgroup = true}}
T
cat >/etc/systemd/system/kubelet.service <<'T'
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/local/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS
Restart=always
RestartSec=2
[Install]
WantedBy=multi-user.target
T
systemctl -q enable containerd kubelet
systemctl restart containerd
E
}

init() { # API-ADDRESS
  on m1 'cat >init.yml && kubeadm init --config init.yml --upload-certs >init.log 2>&1 || { tail init.log; false; }' <<E
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v$VERSION
controlPlaneEndpoint: $1:6443
imageRepository: $IMAGES
networking: {podSubnet: 10.244.0.0/16}
$(lab_setting kubeadm_cluster_config)
$(lab_node_settings)
E
}

new_token() { JOIN=$(retry 30 on m1 kubeadm token create --print-join-command); }

join() { on "$1" "$JOIN ${*:2} >join.log 2>&1 || { tail join.log; false; }"; }

node_ranges() {
  k get nodes -o 'jsonpath={range .items[*]}{.metadata.name} {.spec.podCIDR} {.status.addresses[0].address}{"\n"}{end}' |
    awk 'NF != 3 {exit 1} {all = all $0 "\n"} END {printf "%s", all}'
}

network() { # NAME
  on "$1" sh -e <<E
cat >/etc/cni/net.d/10-pods.conflist <<J
{"cniVersion": "1.0.0", "name": "pods", "plugins": [
  {"type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true,
   "ipam": {"type": "host-local", "subnet": "$(awk -v me="$1" '$1 == me {print $2}' <<<"$RANGES")"}},
  {"type": "portmap", "capabilities": {"portMappings": true}}]}
J
$(awk -v me="$1" '$1 != me {print "ip route replace", $2, "via", $3}' <<<"$RANGES")
rule='POSTROUTING -s 10.244.0.0/16 ! -d 10.244.0.0/16 -j MASQUERADE'
iptables -t nat -C \$rule 2>/dev/null || iptables -t nat -A \$rule
E
}

connect_pods() { # NEW-NODE...
  RANGES=$(retry 60 node_ranges)
  each network "${MASTERS[@]}" "${WORKERS[@]}" "$@"
}

# on_master ARGUMENT...: runs the script on stdin, where kubectl works and `soon` tries a command for three minutes.
on_master() {
  # shellcheck disable=SC2016 # for the host to expand
  cat <(echo 'export KUBECONFIG=/etc/kubernetes/admin.conf
soon() { local end=$((SECONDS + 180)); until "$@" >/dev/null 2>&1; do ((SECONDS < end)) || { "$@"; return; }; sleep 0.5; done; }') - |
    on m1 bash -es "$@"
}

# prove NODE...: all is Ready, and a pod on each node reaches the next one, the API's Service and DNS.
prove() {
  on_master "$IMAGES/busybox:lab" "$@" <<'E'
image=$1 nodes=("${@:2}")
soon kubectl wait --for condition=Ready node --all --timeout 30s
soon kubectl -n kube-system rollout status --timeout 30s deployment/coredns daemonset/kube-proxy
for node in "${nodes[@]}"; do
  echo "---
{apiVersion: v1, kind: Pod, metadata: {name: proof-$node, labels: {proof: pod}}, spec: {nodeName: $node,
  terminationGracePeriodSeconds: 1, containers: [{name: web, image: '$image', command: [httpd, -f, -h, /]}]}}"
done >proof.yml
soon kubectl -n kube-system apply -f proof.yml
soon kubectl -n kube-system wait --for condition=Ready pod -l proof --timeout 30s
mapfile -t pods < <(kubectl -n kube-system get pods -l proof -o 'jsonpath={range .items[*]}{.metadata.name} {.status.podIP}{"\n"}{end}')
pids=()
for at in "${!pods[@]}"; do
  soon kubectl -n kube-system exec "${pods[at]% *}" -- sh -ec "nc -w 2 ${pods[at - 1]#* } 80 -e true
    nc -w 2 10.96.0.1 443 -e true; timeout 2 nslookup -type=a kubernetes.default.svc.cluster.local" &
  pids+=($!)
done
for pid in "${pids[@]}"; do wait "$pid"; done
kubectl -n kube-system delete pods -l proof >/dev/null
E
}

install_by_hand() { # VERSION
  local master key api=m1 VERSION=$1
  if ((${#MASTERS[@]} > 1)); then
    api=lb
    balancer
  fi
  each prepare "${MASTERS[@]}" "${WORKERS[@]}"
  init "$(address $api)"
  new_token
  if ((${#MASTERS[@]} > 1)); then key=$(on m1 "grep -m1 -xE '[0-9a-f]{64}' init.log"); fi
  for master in "${MASTERS[@]:1}"; do join "$master" --control-plane --certificate-key "$key"; done
  each join "${WORKERS[@]}"
  connect_pods
  prove "${MASTERS[@]}" "${WORKERS[@]}"
}

add_by_hand() { # VERSION NEW-WORKER...
  local VERSION=$1
  shift
  each prepare "$@"
  new_token
  each join "$@"
  connect_pods "$@"
  prove m1 "$@"
}

fetch_upgrade() { # NAME
  {
    download "$VERSION" /root/next
    cat <<E
cat >upgrade.yml <<T
apiVersion: kubeadm.k8s.io/v1beta4
kind: UpgradeConfiguration
$(lab_setting kubeadm_upgrade_config)
T
E
  } | on "$1" bash -es
}

upgrade_host() { # NAME KUBEADM-ARGUMENT...
  on_master <<<"soon kubectl drain $1 --ignore-daemonsets --delete-emptydir-data"
  retry 180 on "$1" "next/kubeadm upgrade ${*:2} --config next/upgrade.yml >upgrade.log 2>&1 || { tail upgrade.log; false; }"
  on "$1" 'mv next/kube* /usr/local/bin && systemctl restart kubelet'
  on_master <<E
soon kubectl wait node $1 --timeout 30s --for 'jsonpath={.status.nodeInfo.kubeletVersion}=v$VERSION'
soon kubectl wait node $1 --timeout 30s --for condition=Ready
soon kubectl -n kube-system wait pod --timeout 30s --for condition=Ready -l tier=control-plane
soon kubectl uncordon $1
E
}

upgrade_by_hand() { # VERSION
  local host VERSION=$1
  etcd snapshot save /var/lib/etcd/before-upgrade.db >/dev/null 2>&1
  each fetch_upgrade "${MASTERS[@]}" "${WORKERS[@]}"
  upgrade_host m1 apply --yes "v$VERSION"
  for host in "${MASTERS[@]:1}" "${WORKERS[@]}"; do upgrade_host "$host" node; done
  prove "${MASTERS[@]}" "${WORKERS[@]}"
}

# one_ssh_each ADDRESS...: 50 at a time, as many as ooinstall contacts.
one_ssh_each() {
  printf '%s\n' "$@" | lab ctl xargs -P 50 -I{} ssh -o BatchMode=yes root@{} uname -n >"$WORK/names"
  equal "the hosts that answered" $# "$(wc -l <"$WORK/names")"
}
