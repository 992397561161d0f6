# shellcheck shell=bash
# Packages, kernel features and swap.
packages=()
have containerd || packages+=(containerd)
have iptables || packages+=(iptables)
have curl || packages+=(curl)
have ip || packages+=(iproute2)
have modprobe || packages+=(kmod)
have sysctl || packages+=(procps)
if debian_like && [[ ! -f /etc/ssl/certs/ca-certificates.crt ]]; then packages+=(ca-certificates); fi
if [[ $NETWORK == bridge ]] || debian_like; then
  cni_plugin bridge >/dev/null || packages+=(containernetworking-plugins)
fi
have containerd || adopt /{var/lib,etc,opt}/containerd
for dir in /etc/cni/net.d /opt/containerd/{bin,lib}; do folder "$dir"; done # containerd would make them, unrecorded
install_packages "${packages[@]}"

# Network add-ons expect the stock plugins in /opt/cni/bin, and put their own there.
[[ $NETWORK != manifest ]] || adopt /opt/cni/bin /etc/cni/net.d
for plugin in bridge host-local loopback portmap; do
  if [[ ! -e /opt/cni/bin/$plugin ]] && path=$(cni_plugin $plugin); then
    claim /opt/cni/bin/$plugin
    ln -sf "$path" /opt/cni/bin/$plugin
    changed "linked $plugin"
  fi
done

# Either may be built in, on a kernel that has no modules.
grep -qw overlay /proc/filesystems || modprobe overlay || die "the kernel lacks overlayfs"
[[ -d /proc/sys/net/bridge ]] || modprobe br_netfilter || die "the kernel lacks br_netfilter"
put /etc/modules-load.d/ooinstall.conf $'overlay\nbr_netfilter'

settings=(net.ipv4.ip_forward net.bridge.bridge-nf-call-iptables)
[[ $POD_CIDR != *:* ]] || settings+=(net.ipv6.conf.all.forwarding net.bridge.bridge-nf-call-ip6tables)
put /etc/sysctl.d/99-zz-ooinstall.conf "$(printf '%s = 1\n' "${settings[@]}")"
for setting in "${settings[@]}"; do
  value=$(sysctl -n "$setting")
  [[ $value != 1 ]] || continue
  note sysctl "$setting=$value"
  sysctl -qw "$setting=1"
  changed "$setting"
done

# The kubelet's unit does this again at each boot, so fstab stays as it is.
if [[ $KEEP_SWAP != True ]] && grep -qs '^/' /proc/swaps; then
  note swap off
  swapoff -a
  changed "turned swap off"
fi
