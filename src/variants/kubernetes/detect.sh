# shellcheck shell=sh
[ ! -d /var/lib/ooinstall ] || echo traces=yes
[ -d /var/lib/ooinstall ] && [ -f /etc/kubernetes/kubelet.conf ] && [ ! -f /var/lib/ooinstall/unfinished ] || exit 0
echo installed=yes
echo "cluster=$(cksum </etc/kubernetes/pki/ca.crt)"
sed -n -e 's/.*--cluster-cidr=/pod_cidr=/p' -e 's/.*--service-cluster-ip-range=/service_cidr=/p' \
  /etc/kubernetes/manifests/kube-controller-manager.yaml 2>/dev/null
sed -n 's/^ *server: */endpoint=/p' /etc/kubernetes/admin.conf 2>/dev/null
sed 's/^v*/version=/' /var/lib/ooinstall/applied/kubelet 2>/dev/null
