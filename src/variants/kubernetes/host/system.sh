# shellcheck shell=bash
# Packages, kernel features and swap.
mapfile -t packages < <(missing_packages)
have containerd || [[ -f $ARCHIVES/containerd.tgz ]] || packages+=(containerd)
if lacks_cni_plugins "$NETWORK" && [[ ! -f $ARCHIVES/cni.tgz ]]; then packages+=(containernetworking-plugins); fi
if ! have containerd; then
  adopt /{var/lib,etc,opt}/containerd
  protect /etc/containerd/config.toml
fi
for dir in /etc/cni/net.d /opt/containerd/{bin,lib}; do folder "$dir"; done # containerd would make them, unrecorded
install_packages "${packages[@]}"

# Network add-ons expect the stock plugins in /opt/cni/bin, and put their own there.
case $NETWORK in
  manifest) adopt /opt/cni/bin /etc/cni/net.d ;;
  flannel | calico | cilium)
    adopt /opt/cni/bin /etc/cni/net.d
    mark network "$NETWORK"
    ;;
esac
if [[ -f $ARCHIVES/cni.tgz ]]; then
  unpack "$ARCHIVES/cni.tgz"
  for path in "$ARCHIVES"/unpacked/*; do
    plugin=/opt/cni/bin/${path##*/}
    [[ -x $path && ! -e $plugin ]] || continue
    claim "$plugin"
    replace "$path" "$plugin" 755
  done
  rm -r "$ARCHIVES"/{cni.tgz,unpacked}
fi
for plugin in bridge host-local loopback portmap; do
  if [[ ! -e /opt/cni/bin/$plugin ]] && path=$(cni_plugin $plugin); then
    claim /opt/cni/bin/$plugin
    ln -sf "$path" /opt/cni/bin/$plugin
    changed "linked $plugin"
  fi
done

# containerd takes the first file by name. Until the node has its pod range, ours is one that gives no network.
ours=/etc/cni/net.d/10-ooinstall.conflist
if [[ ($NETWORK == vxlan || $NETWORK == bridge) && ! -f $ours ]]; then
  for path in /etc/cni/net.d/*.{conf,conflist,json}; do
    [[ -f $path && $path < $ours ]] || continue
    claim "$path"
    rm "$path"
    notice "$path would win over the pod network, so it is set aside until an uninstall"
  done
  put $ours "$EMPTY_NETWORK"
fi

# Either may be built in, on a kernel that has no modules.
grep -qw overlay /proc/filesystems || modprobe overlay || die "the kernel lacks overlayfs"
[[ -d /proc/sys/net/bridge ]] || modprobe br_netfilter || die "the kernel lacks br_netfilter"
put /etc/modules-load.d/ooinstall.conf $'overlay\nbr_netfilter'
enable_forwarding "$POD_CIDR"

# The kubelet's unit does this again at each boot, so fstab stays as it is.
if ! $KEEPS_SWAP && grep -qs '^/' /proc/swaps; then
  note swap off
  while read -r device; do note swap-device "$device"; done < <(awk '/^\// {print $1}' /proc/swaps)
  swapoff -a
  changed "turned swap off"
fi
