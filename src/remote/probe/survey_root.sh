# shellcheck shell=sh
exec 2>/dev/null
echo @root
read -r uuid </sys/class/dmi/id/product_uuid && echo "$uuid"
echo @firewall
if grep -q '^ENABLED=yes' /etc/ufw/ufw.conf && command -v ufw >/dev/null; then
  echo ufw
elif command -v firewall-cmd >/dev/null && systemctl -q is-active firewalld; then
  echo firewalld
elif { iptables -w -S INPUT; iptables -w -S FORWARD; } |
  grep -qE '^-P INPUT DROP|^-A [A-Z]+ (-m comment --comment ("[^"]*"|[^ ]+) )?-j (REJECT|DROP)'; then
  echo iptables
fi
echo @openings
cat /var/lib/ooinstall/firewall/digest
echo @pod_peers
cat /var/lib/ooinstall/routes
