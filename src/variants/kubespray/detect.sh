# shellcheck shell=sh
# kubeadm alone leaves no kubelet.env and no etcd.env.
if [ -f /etc/kubernetes/kubelet.env ]; then
  echo traces=yes
elif [ -f /etc/kubernetes/kubelet.conf ]; then
  echo foreign=yes
fi
[ -f /etc/kubernetes/kubelet.env ] && [ -f /etc/kubernetes/kubelet.conf ] || [ -f /etc/etcd.env ] || exit 0
echo installed=yes
say_node /var/lib/kubelet/pki/kubelet-client-current.pem
say_member_of_unit /etc/etcd.env
say_member_of_pod /etc/kubernetes/manifests/etcd.yaml
PATH=$PATH:/usr/local/bin:/opt/bin kubelet --version 2>/dev/null | sed -n 's/^Kubernetes v/version=/p'
[ ! -f /etc/kubernetes/ssl/ca.crt ] || echo "cluster=$(cksum </etc/kubernetes/ssl/ca.crt)"
sed -n -e 's/^ *podSubnet: *"\{0,1\}\([^",]*\).*/pod_cidr=\1/p' \
  -e 's/^ *serviceSubnet: *"\{0,1\}\([^",]*\).*/service_cidr=\1/p' /etc/kubernetes/kubeadm-config.yaml 2>/dev/null || :
