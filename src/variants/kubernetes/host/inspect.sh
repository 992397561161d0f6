# shellcheck shell=bash
# Refuses a host that cannot be installed; prints "member" or "new".
[[ -d /run/systemd/system ]] || die "this host does not run systemd"
[[ $(uname -m) =~ ^(x86_64|aarch64)$ ]] || die "$(uname -m) is not supported: only amd64 and arm64 are"
if [[ -f /etc/kubernetes/kubelet.conf ]] && ! noted ran kubeadm; then
  die "this host belongs to a cluster that ooinstall did not install: /etc/kubernetes/kubelet.conf exists. See \`ooinstall adopt\`"
fi
if is_member; then
  applied kubelet "$VERSION" || die "this host runs $(<"$STATE/applied/kubelet"), not $VERSION: only an upgrade changes the version"
  ! $MASTER || [[ -f $ADMIN ]] || die "this host joined as a worker: remove it before adding it to the control plane"
  echo member
else
  echo new
fi
