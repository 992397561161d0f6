# shellcheck shell=bash
# Closes what was opened in the host's firewall. Removes the pod network, and the rules of the kubelet,
# kube-proxy and portmap.
if [[ -f $STATE/firewall/close ]]; then
  if [[ -f /etc/systemd/system/ooinstall-firewall.service ]]; then systemctl -q disable --now ooinstall-firewall.service; fi
  while IFS= read -r command; do
    # iptables alone fails on a rule that is gone already.
    if ! sh -c "$command" </dev/null >/dev/null 2>&1 && [[ $command != ip* ]]; then
      notice "this failed, so unless the firewall is gone, run it yourself: $command"
    fi
  done <"$STATE/firewall/close"
  rm -r "$STATE/firewall"
  changed "closed the firewall"
fi
noted ran kubeadm || exit 0
if [[ -f /etc/systemd/system/ooinstall-network.service ]]; then systemctl -q disable --now ooinstall-network.service; fi
if noted unit ooinstall-network.service; then
  for family in -4 -6; do ip $family route flush proto 79 2>/dev/null || true; done
  for device in cni0 vxlan-pods; do [[ ! -e /sys/class/net/$device ]] || ip link del $device; done
fi
[[ ! -e /sys/class/net/kube-ipvs0 ]] || ip link del kube-ipvs0

# Deletes our chains and the jumps to them, and leaves every other rule alone.
for iptables in iptables ip6tables; do
  rules=$("$iptables-save" 2>/dev/null) || continue
  awk -v ours='^(KUBE-|CNI-HOSTPORT-|CNI-DN-|OOINSTALL(-NODES|-TUNNEL)?$)' '
    /^\*/ {print; flush = drop = ""}
    /^:/ && substr($1, 2) ~ ours {flush = flush "-F " substr($1, 2) "\n"; drop = drop "-X " substr($1, 2) "\n"}
    /^-A/ && $2 !~ ours && $(NF - 1) ~ /^-[jg]$/ && $NF ~ ours {sub(/^-A/, "-D"); print}
    /^COMMIT/ {print flush drop "COMMIT"}
  ' <<<"$rules" | "$iptables-restore" --wait --noflush
done
if have nft; then
  for family in ip ip6; do nft delete table $family kube-proxy 2>/dev/null || true; done
fi
changed "removed routes and firewall rules"
