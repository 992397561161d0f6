# shellcheck shell=bash
# Notes when this master's data was restored. The later time wins, for ooinstall and for the fence of a host left out.
earlier=$(sed -n 's/^restored=//p' "$STATE/etcd-cluster" 2>/dev/null || true)
printf 'format=1\nrestored=%s\n' $((EPOCHSECONDS > ${earlier:-0} ? EPOCHSECONDS : earlier + 1)) >"$TMP/note"
replace "$TMP/note" "$STATE/etcd-cluster" 644
install_fence
# An earlier restore left it out, and this one takes it in again.
if [[ -f $STATE/left-out ]]; then
  rm "$STATE/left-out"
  [[ ! -f $VIRTUAL_IP_CONFIG ]] || systemctl start "$VIRTUAL_IP_UNIT"
fi
sync "$STATE"
