# shellcheck shell=sh
state=/var/lib/ooinstall
if [ -f /etc/kubernetes/kubelet.conf ] && ! grep -qsx 'ran kubeadm' $state/journal; then
  echo foreign=yes
  exit 0
fi
[ -d $state ] || exit 0
echo traces=yes
say_backends kubernetes-api
if [ -f $state/network ]; then
  sed -n -e '/^network=/p' -e 's/^tuning=/network_tuning=/p' $state/network
elif [ -f $state/routes ]; then
  echo network=bridge
elif [ -f $state/applied/network ]; then
  sed 's/^/network=/' $state/applied/network
elif [ -f $state/applied/manifest ]; then
  echo network=manifest
fi
! grep -qsxE 'package containerd|runtime archive' $state/journal || echo owns_runtime=yes
[ -f /etc/kubernetes/kubelet.conf ] && [ ! -f $state/unfinished ] || exit 0
echo installed=yes
say_node /var/lib/kubelet/pki/kubelet-client-current.pem
say_member_of_pod /etc/kubernetes/manifests/etcd.yaml
sed -n 's/^ *image: .*:/etcd_version=/p' /etc/kubernetes/manifests/etcd.yaml 2>/dev/null
echo "cluster=$(cksum </etc/kubernetes/pki/ca.crt)"
sed -n -e 's/.*--cluster-cidr=/pod_cidr=/p' -e 's/.*--service-cluster-ip-range=/service_cidr=/p' \
  /etc/kubernetes/manifests/kube-controller-manager.yaml 2>/dev/null
sed -n 's/^ *server: */endpoint=/p' /etc/kubernetes/admin.conf 2>/dev/null
sed -n 's/^clusterDomain: */dns_domain=/p' /var/lib/kubelet/config.yaml 2>/dev/null
# The journal has the digest of each version of a file that we wrote.
sed -n 's|^wrote [^/]*||p' $state/journal | sort -u | xargs -r -d '\n' sha256sum 2>/dev/null |
  awk 'NR == FNR {wrote[$0]; next} !(("wrote " $1 "  - " substr($0, 67)) in wrote) {print "edited=" substr($0, 67)}' $state/journal -
cmp -s $state/applied/kubeadm $state/applied/kubelet || echo upgrading=yes
sed 's/^v*/version=/' $state/applied/kubelet 2>/dev/null
