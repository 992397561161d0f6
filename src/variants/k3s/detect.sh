# shellcheck shell=sh
data=/var/lib/rancher/k3s
[ ! -f /usr/local/bin/k3s-install.sh ] || echo traces=yes
[ -f $data/agent/kubelet.kubeconfig ] || [ -f $data/server/token ] || exit 0
echo installed=yes
PATH=$PATH:/usr/local/bin:/opt/bin k3s --version 2>/dev/null | sed -n 's/^k3s version v\([0-9.]*\).*/version=\1/p'
[ ! -f $data/agent/server-ca.crt ] || echo "cluster=$(cksum <$data/agent/server-ca.crt)"
say_node $data/agent/client-kubelet.crt
[ -f $data/server/token ] || exit 0
[ ! -f $data/server/db/etcd/name ] || echo "member_name=$(cat $data/server/db/etcd/name)"
sed -n 's/^initial-advertise-peer-urls: */member_url=/p' $data/server/db/etcd/config 2>/dev/null

# An option is in a config file or in the service's command line, where each word has a line of its own.
range() {
  found=$(cat /etc/rancher/k3s/config.yaml /etc/rancher/k3s/config.yaml.d/*.yaml /etc/systemd/system/k3s.service \
    2>/dev/null | grep -v '^ *#' | tr -d "\\\\\"'[" | tr '\n\t' '  ' |
    sed -n "s|.*$2[:=]\{0,1\}[ -]*\([0-9a-f.:]*/[0-9]*\).*|\1|p")
  echo "$1=${found:-$3}"
}
range pod_cidr cluster-cidr 10.42.0.0/16
range service_cidr service-cidr 10.43.0.0/16
