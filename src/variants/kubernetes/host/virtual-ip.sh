# shellcheck shell=bash
# keepalived, which keeps the virtual address on a master whose API is ready. It has a unit of its own, so the host may
# run another.
if ! is_given "$VIRTUAL_IP_CONFIG"; then
  withdraw_unit "$VIRTUAL_IP_UNIT" "$VIRTUAL_IP_CONFIG"
  exit 0
fi
$MAY_START || systemctl -q is-active "$VIRTUAL_IP_UNIT" || exit 0

if have keepalived; then install_packages; else install_packages keepalived; fi
put_given "$VIRTUAL_IP_CONFIG"
put_given "/etc/systemd/system/$VIRTUAL_IP_UNIT"
run_unit "$VIRTUAL_IP_UNIT" reload-or-restart "$VIRTUAL_IP_CONFIG"
