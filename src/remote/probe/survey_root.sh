# shellcheck shell=sh
exec 2>/dev/null
# Most of these files are absent, which the shell can tell without starting a program.
show() { [ ! -f "$1" ] || cat "$1"; }
echo @root
read -r uuid </sys/class/dmi/id/product_uuid && echo "$uuid"
echo @firewall
if command -v ufw >/dev/null && grep -q '^ENABLED=yes' /etc/ufw/ufw.conf; then
  echo ufw
elif command -v firewall-cmd >/dev/null && systemctl -q is-active firewalld; then
  echo firewalld
elif { iptables -w -S INPUT; iptables -w -S FORWARD; } |
  grep -qE '^-P INPUT DROP|^-A [A-Z]+ (-m comment --comment ("[^"]*"|[^ ]+) )?-j (REJECT|DROP)'; then
  echo iptables
fi
echo @openings
show /var/lib/ooinstall/firewall/digest
echo @pod_peers
show /var/lib/ooinstall/routes
echo @settings
show /etc/ooinstall/settings
echo @shared-settings
show /etc/ooinstall/shared-settings
echo @changing
[ ! -d /var/lib/ooinstall/undo ] || ls /var/lib/ooinstall/undo
echo @last-backup
show /etc/ooinstall/last-backup
echo @snapshots
for path in /var/backups/ooinstall/etcd-*.db /var/backups/ooinstall/before-restore-*; do
  [ ! -e "$path" ] || echo "$path"
done
echo @mark
show /etc/ooinstall/cluster

# For the variants' scripts, which follow.
say_node() { # KUBELET-CERTIFICATE
  [ ! -f "$1" ] || openssl x509 -noout -subject -in "$1" | sed -n 's|.*system:node:\([^,/ ]*\).*|node=\1|p'
}
say_member_of_pod() { # MANIFEST
  [ ! -f "$1" ] || sed -n -e 's/.*- --name=/member_name=/p' -e 's/.*--initial-advertise-peer-urls=/member_url=/p' "$1"
}
say_member_of_unit() { # ENVIRONMENT-FILE
  [ ! -f "$1" ] || sed -n -e 's/"//g' -e 's/^ETCD_NAME=/member_name=/p' -e 's/^ETCD_INITIAL_ADVERTISE_PEER_URLS=/member_url=/p' "$1"
}
say_backends() { # PATTERN; of the HAProxy section whose name has it
  [ ! -f /etc/haproxy/haproxy.cfg ] || awk -v wanted="$1" '
    $1 ~ /^(frontend|backend|listen)$/ {is_api = index($2, wanted)}
    is_api && $1 == "server" {print "backend=" $3}' /etc/haproxy/haproxy.cfg
}
