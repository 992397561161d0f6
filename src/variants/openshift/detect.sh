# shellcheck shell=sh
grep -qs openshift-api /etc/haproxy/haproxy.cfg && echo traces=yes
say_backends openshift-api
for folder in /etc/origin /etc/openshift; do [ ! -d "$folder" ] || echo traces=yes; done
for folder in /etc/origin /etc/openshift; do
  if [ -f "$folder/master/master-config.yaml" ] || [ -f "$folder/node/node-config.yaml" ]; then
    echo installed=yes
    openshift version 2>/dev/null | sed -n 's/^openshift v\([0-9.]*\).*/version=\1/p' | sed 's/=1\./=3./' # Origin had its own numbers until 3.6.
  fi
  say_node "$folder/node/certificates/kubelet-client-current.pem"
  # Nodes keep a bundle whose contents vary, so only masters name the cluster.
  [ ! -f "$folder/master/ca.crt" ] || echo "cluster=$(cksum <"$folder/master/ca.crt")"
  # From 3.10 the pods' range is the first of a list.
  sed -n -e 's/^ *clusterNetworkCIDR: */pod_cidr=/p' -e '/^ *clusterNetworks:/,/cidr:/s/^[ -]*cidr: */pod_cidr=/p' \
    -e 's/^ *serviceNetworkCIDR: */service_cidr=/p' "$folder/master/master-config.yaml" 2>/dev/null
done
[ ! -f /etc/etcd/peer.crt ] || echo installed=yes
say_member_of_unit /etc/etcd/etcd.conf
