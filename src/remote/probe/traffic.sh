# shellcheck shell=sh disable=SC2034

# Has the agent run in the network of the pod with this UID, which stands in the name of its cgroup.
ask_pod() { # UID
  answer=no
  # shellcheck disable=SC2013 # these paths hold no spaces
  for file in $(grep -lE "pod$(echo "$1" | sed 's/-/[-_]/g')" /proc/[0-9]*/cgroup); do
    process=${file%/cgroup}
    # CRI-O keeps a helper there that is on the host's network.
    if [ -f "$process/root/etc/resolv.conf" ] && [ "$(readlink "$process/ns/net")" != "$(readlink /proc/$$/ns/net)" ]; then
      answer=yes enter="nsenter --net=$process/ns/net"
      export POD_RESOLV_CONF="$process/root/etc/resolv.conf"
    fi
  done
}
