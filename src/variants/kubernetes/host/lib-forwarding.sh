# shellcheck shell=bash
# The kernel's settings for passing on pods' packets.

set_sysctl() { # KEY VALUE; an uninstall undoes it
  local value
  value=$(sysctl -n "$1")
  [[ $value != "$2" ]] || return 0
  note sysctl "$1=$value"
  sysctl -qw "$1=$2"
  changed "$1"
}

# At 1, an interface ignores its router once the host forwards, and loses its default route and then its address.
# networkd and NetworkManager set 0, and listen by themselves.
keep_router_advertisements() {
  local device key kept
  for device in $(ip -6 route show proto ra | sed -n 's/.* dev \([^ ]*\).*/\1/p' | sort -u); do
    key=net/ipv6/conf/$device/accept_ra
    if [[ $(sysctl -n "$key") == 1 ]]; then set_sysctl "$key" 2; fi
  done
  kept=$(entries sysctl | sed -n 's|/accept_ra=1$|/accept_ra = 2|p')
  [[ -z $kept ]] || put /etc/sysctl.d/99-zz-ooinstall-accept-ra.conf "$kept"
}

enable_forwarding() { # POD-RANGE
  local setting settings=(net.ipv4.ip_forward net.bridge.bridge-nf-call-iptables)
  if [[ $1 == *:* ]]; then
    keep_router_advertisements
    settings+=(net.ipv6.conf.all.forwarding net.bridge.bridge-nf-call-ip6tables)
  fi
  put /etc/sysctl.d/99-zz-ooinstall.conf "$(printf '%s = 1\n' "${settings[@]}")"
  for setting in "${settings[@]}"; do set_sysctl "$setting" 1; done
}
