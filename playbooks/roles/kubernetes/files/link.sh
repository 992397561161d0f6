# shellcheck shell=bash
# Prints the MTU of the interface that carries the cluster's traffic, and then its other addresses on the node's subnet.
read -r device subnet < <(ip -o addr show to "$NODE_IP" | awk '{print $2, $4}') || die "$NODE_IP is not an address of this host"
cat "/sys/class/net/$device/mtu"
# One with another prefix, such as the virtual address, is not chosen as a source.
ip -o addr show dev "$device" to "$subnet" |
  awk -v own="$NODE_IP" -v prefix="${subnet#*/}" 'split($4, part, "/") && part[1] != own && part[2] == prefix {print part[1]}'
