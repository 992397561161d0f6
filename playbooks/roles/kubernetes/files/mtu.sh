# shellcheck shell=bash
# Prints the MTU of the interface that carries the cluster's traffic.
device=$(ip -o addr show to "$NODE_IP" | awk 'NR == 1 {print $2}')
[[ -n $device ]] || die "$NODE_IP is not an address of this host"
cat "/sys/class/net/$device/mtu"
