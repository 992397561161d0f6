# shellcheck shell=sh
state=/var/lib/ooinstall
if [ -f /etc/kubernetes/kubelet.conf ] && ! grep -qsx 'ran kubeadm' $state/journal; then
  echo foreign=yes
  exit 0
fi
[ -d $state ] || exit 0
echo traces=yes
! grep -qsx 'taken over' $state/journal || echo taken_over=yes
[ ! -d $state/restore ] || echo restoring=yes
say_backends kubernetes-api
if [ -f $state/network ]; then
  sed -n -e '/^network=/p' -e 's/^tuning=/network_tuning=/p' $state/network
  # Only while the rules that keep all others out are in force.
  if iptables -w -t mangle -C PREROUTING -j OOINSTALL || ip6tables -w -t mangle -C PREROUTING -j OOINSTALL; then
    sed -n "s/'//g; s/^clients=/pod_clients=/p" $state/network
  fi
elif [ -f $state/routes ]; then
  echo network=bridge
elif [ -f $state/applied/network ]; then
  sed 's/^/network=/' $state/applied/network
elif [ -f $state/applied/manifest ]; then
  echo network=manifest
fi
[ ! -f $state/applied/manifest ] || sed 's/ .*//; s/^/network_manifest=/' $state/applied/manifest
! grep -qsxE 'package containerd|runtime archive' $state/journal || echo owns_runtime=yes
[ ! -f $state/applied/containerd ] || sed 's/^/runtime_archives=/' $state/applied/containerd
[ -f /etc/kubernetes/kubelet.conf ] && [ ! -f $state/unfinished ] || exit 0
echo installed=yes

has_loaded() { [ "$(cat "$state/applied/$1.service")" = "$(sha256sum <"$2")" ]; } # UNIT CONFIG
is_ready() { curl -fs -m 2 --noproxy '*' -o /dev/null --cacert /etc/kubernetes/pki/ca.crt "https://$1/readyz"; } # HOST:PORT
config=/etc/ooinstall/balancer.cfg
if [ -f $config ]; then
  if is_ready "$(sed -n 's/^ *bind //p' $config)"; then echo local_balancer=serves; else echo local_balancer=fails; fi
  ! has_loaded ooinstall-balancer $config || awk '$1 == "server" {print "local_backend=" $3}' $config
fi
config=/etc/ooinstall/virtual-ip.conf
if [ -f $config ]; then
  address=$(sed -n 's/^# virtual_ip=//p' $config)
  echo "virtual_ip=$address"
  ! has_loaded ooinstall-virtual-ip $config || sed -n 's/^# \(virtual_ip_master=\)/\1/p' $config
  ! systemctl -q is-active ooinstall-virtual-ip || echo virtual_ip_kept=yes
  port=$(sed -n 's/.*--secure-port=//p' /etc/kubernetes/manifests/kube-apiserver.yaml)
  ! is_ready "$address:$port" || echo virtual_ip_serves=yes
fi

say_node /var/lib/kubelet/pki/kubelet-client-current.pem
etcd=/etc/kubernetes/manifests/etcd.yaml
# A host that died in a restore has it there, and the next restore may have left that host out.
[ -f $etcd ] || etcd=$state/restore/manifests/etcd.yaml
if [ -f $etcd ]; then
  say_member_of_pod $etcd
  image=$(sed -n 's|^ *image: .*/||p' $etcd)
  case $image in
    '') ;;
    *@*)
      # A digest names no version, and overrules any tag beside it.
      pki=/etc/kubernetes/pki/etcd
      curl -fs -m 2 --noproxy '*' --cacert $pki/ca.crt --cert $pki/peer.crt --key $pki/peer.key https://127.0.0.1:2379/version |
        grep -o '"etcdserver":"[^"]*' | sed 's/.*"/etcd_version=/'
      ;;
    *) echo "etcd_version=${image##*:}" ;;
  esac
  # Each file of its log begins with the id of its cluster, which so shows also while etcd is down.
  set -- "$(sed -n 's/.*--data-dir=//p' $etcd)"/member/wal/*.wal
  echo "etcd_log=$(od -An -v -tx1 -N64 "$1" | tr -d ' \n')"
  sed -n -e 's/.*--quota-backend-bytes=/etcd_quota=/p' -e 's/^restored=/etcd_restored=/p' $etcd $state/etcd-cluster
  [ ! -f $state/left-out ] || echo etcd_left_out=yes
  [ -f $state/applied/ooinstall-fence.service ] || echo etcd_lacks_fence=yes
fi
echo "cluster=$(cksum </etc/kubernetes/pki/ca.crt)"
sed -n -e 's/.*--cluster-cidr=/pod_cidr=/p' -e 's/.*--service-cluster-ip-range=/service_cidr=/p' \
  /etc/kubernetes/manifests/kube-controller-manager.yaml 2>/dev/null
sed -n 's/^ *server: */endpoint=/p' /etc/kubernetes/admin.conf 2>/dev/null
sed -n 's/^clusterDomain: */dns_domain=/p' /var/lib/kubelet/config.yaml 2>/dev/null
# The host's own settings come last, and count.
sed -n '/^clusterDNS:/{n;s/^ *- */name_server=/p;}' /var/lib/kubelet/config.yaml 2>/dev/null
sed -n 's/.*"clusterDNS": \["\([^"]*\)".*/name_server=\1/p' /etc/ooinstall/kubelet.conf.d/20-settings.conf 2>/dev/null
# The journal has the digest of each version of a file that we wrote.
sed -n 's|^wrote [^/]*||p' $state/journal | sort -u | xargs -r -d '\n' sha256sum 2>/dev/null |
  awk 'NR == FNR {wrote[$0]; next} !(("wrote " $1 "  - " substr($0, 67)) in wrote) {print "edited=" substr($0, 67)}' $state/journal -
cmp -s $state/applied/kubeadm $state/applied/kubelet || echo upgrading=yes
sed 's/^v*/version=/' $state/applied/kubelet 2>/dev/null
