# shellcheck shell=sh
# What a node of such a cluster has of its own.
exec 2>/dev/null
scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
export HOME="$scratch" NO_PROXY='*' no_proxy='*'

for program in bash kubeadm kubectl kubelet ctr curl openssl; do
  command -v $program >/dev/null || give "lacks $program" true
done
give kubeadm kubeadm version -o short
give kubelet cat /var/lib/kubelet/config.yaml
give containerd cat /etc/containerd/config.toml
give containerd-defaults containerd config default
for file in /etc/containerd/certs.d/*/hosts.toml; do
  [ ! -f "$file" ] || give "registry $(basename "${file%/*}")" cat "$file"
done
for file in $(systemctl show -p DropInPaths --value kubelet.service); do
  if [ "${file##*/}" != 10-kubeadm.conf ] && grep -q '^ExecStart=' "$file"; then give "overrides $file" true; fi
done
for file in /etc/kubernetes/manifests/*; do
  case ${file##*/} in
    '*' | etcd.yaml | kube-apiserver.yaml | kube-controller-manager.yaml | kube-scheduler.yaml) ;;
    *) give "static-pod $file" true ;;
  esac
done
give network sed -n 's/^network=//p' /var/lib/ooinstall/network
give virtual-ip sed -n 's/^# virtual_ip=//p' /etc/ooinstall/virtual-ip.conf

api=/etc/kubernetes/manifests/kube-apiserver.yaml
[ -f $api ] || exit 0
port=$(sed -n 's/.*--secure-port=//p' $api)
give port echo "$port"
[ -f /etc/kubernetes/pki/ca.key ] || give "lacks /etc/kubernetes/pki/ca.key" true
named_files | grep -vE '^/etc/kubernetes/pki/(etcd/|(ca|sa|apiserver|apiserver-(etcd|kubelet)-client|front-proxy-(ca|client))\.)' | give_files || exit

# The flags that kubeadm would not write again.
kubectl --kubeconfig /etc/kubernetes/admin.conf --request-timeout 60s -n kube-system get configmap kubeadm-config \
  -o 'jsonpath={.data.ClusterConfiguration}' >"$scratch/kubeadm.yml" || exit
cat >>"$scratch/kubeadm.yml" <<E

---
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: "$(sed -n 's/.*--advertise-address=//p' $api)", bindPort: $port}
nodeRegistration: {name: "$(sed -n 's/.*- --name=//p' /etc/kubernetes/manifests/etcd.yaml)", criSocket: "unix:///run/containerd/containerd.sock"}
E
flags() { sed -n 's/^ *- \(--.*\)/\1/p' "$@" | grep -vE '^--(initial-cluster|experimental-|watch-progress|feature-gates=InitialCorrupt)'; }
new_flags() { flags "/etc/kubernetes/manifests/$1" | grep -vxFe "$(flags "$scratch/rendered/$1")" | cut -d= -f1; }
for phase in 'control-plane all' 'etcd local'; do
  rm -rf "$scratch/rendered" && mkdir "$scratch/rendered" || exit
  # shellcheck disable=SC2086 # two words
  KUBEADM_INIT_DRYRUN_DIR=$scratch/rendered kubeadm init phase $phase --dry-run --config "$scratch/kubeadm.yml" >/dev/null ||
    give "lacks a kubeadm that can render its manifests" true
  for file in "$scratch"/rendered/*.yaml; do
    [ ! -f "$file" ] || give "edited ${file##*/}" new_flags "${file##*/}"
  done
done
