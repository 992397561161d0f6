# shellcheck shell=bash
# keepalived, which keeps the virtual address on a master whose API is ready. It has a unit of its own, so the host may
# run another.
if [[ $IS_WANTED != True ]]; then
  withdraw_unit "$VIRTUAL_IP_UNIT" "$VIRTUAL_IP_CONFIG"
  exit 0
fi
[[ $MAY_START == True ]] || systemctl -q is-active "$VIRTUAL_IP_UNIT" || exit 0

if have keepalived; then install_packages; else install_packages keepalived; fi
interface=$(ip -o addr show to "$NODE_IP" | awk '{print $2; exit}')
[[ -n $interface ]] || die "no interface has the address $NODE_IP"
put "$VIRTUAL_IP_CONFIG" "${KEEPALIVED_CONFIG//@INTERFACE@/$interface}"
put "/etc/systemd/system/$VIRTUAL_IP_UNIT" "$KEEPALIVED_UNIT"
run_unit "$VIRTUAL_IP_UNIT" reload-or-restart "$VIRTUAL_IP_CONFIG"
