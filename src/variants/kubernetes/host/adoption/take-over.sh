# shellcheck shell=bash
# Gives a node that kubeadm set up the journal that an install would have left. Nothing restarts.
noted ran kubeadm && exit 0
note taken over
$RUNTIME_IS_READ || note unread containerd

# The packages' programs serve until an upgrade puts ours in the place of these links.
for program in kubeadm kubectl kubelet; do
  path=/usr/local/bin/$program
  if [[ ! -e $path ]]; then
    claim $path
    ln -sf "$(type -P $program)" $path
  fi
  [[ -x $path ]] || die "$path does not lead to a program"
  mark $program "$VERSION"
done
mark network none

# When the host leaves, kubeadm's files go from these folders, and the user's stay.
for path in /etc/kubernetes/* /etc/kubernetes/{manifests,pki}/*; do
  case ${path#/etc/kubernetes/} in
    *'*' | manifests | pki | tmp | admin.conf | super-admin.conf | kubelet.conf | controller-manager.conf | scheduler.conf) ;;
    manifests/etcd.yaml | manifests/kube-apiserver.yaml | manifests/kube-controller-manager.yaml | manifests/kube-scheduler.yaml) ;;
    pki/etcd | pki/ca.* | pki/sa.* | pki/apiserver* | pki/front-proxy-*) ;;
    *) note foreign "$path" ;;
  esac
done
folders=(/etc/kubernetes /etc/kubernetes/{pki,manifests} /var/lib/{kubelet,cni} /var/log/{pods,containers})
if [[ -f $(manifest_of etcd) ]]; then folders+=("$(sed -n 's/.*--data-dir=//p' "$(manifest_of etcd)")"); fi
for path in "${folders[@]}"; do note adopted "$path"; done
note unit kubelet.service
note_kubeadms_files
sync -f "$STATE"
# Last, since this makes the host ours.
note ran kubeadm
