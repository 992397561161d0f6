# shellcheck shell=sh
# Preflight runs this too.

# Prints the host's resolv.conf that pods can use. One that names loopback would send CoreDNS to itself.
pod_resolv_conf() {
  for resolv_conf in /etc/resolv.conf /run/systemd/resolve/resolv.conf /run/NetworkManager/no-stub-resolv.conf \
    /run/dnsmasq/resolv.conf; do
    if grep -qs '^[[:space:]]*nameserver' $resolv_conf &&
      ! grep -qE '^[[:space:]]*nameserver[[:space:]]+(127\.|0\.0\.0\.0|::1([[:space:]]|$))' $resolv_conf; then
      echo $resolv_conf
      return
    fi
  done
  return 1
}
