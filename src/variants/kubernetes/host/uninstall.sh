# shellcheck shell=bash
# Undoes the journal. It goes last, so that an interrupted uninstall can be run again.
[[ -d $STATE ]] || exit 0
mapfile -t units < <(entries unit)
mapfile -t packages < <(entries package)
mapfile -t adopted < <(entries adopted)
exists() { [[ $(systemctl show -p LoadState --value "$1") != not-found ]]; }

for unit in "${units[@]}"; do
  exists "$unit" || continue
  if noted package "${unit%.service}" || ! noted was-active "$unit"; then systemctl stop "$unit"; fi
  noted was-enabled "$unit" || systemctl -q disable "$unit"
  systemctl reset-failed "$unit" 2>/dev/null || true
done

restore() { mkdir -p "${1%/*}" && cp -aT --remove-destination "$STATE/original$1" "$1"; } # PATH

while IFS= read -r path; do
  [[ $path != /etc/* ]] || keep_if_edited "$path"
done < <(entries created && entries replaced)
while IFS= read -r path; do rm -f "$path" "$path.ooinstall" "${path%/*}/.${path##*/}.ooinstall"; done < <(entries created)
while IFS= read -r path; do restore "$path"; done < <(entries replaced)
while IFS= read -r setting; do sysctl -eqw "$setting"; done < <(entries sysctl)
if noted swap off; then
  swapon -a || notice "swap could not be turned on again"
  # Those that fstab does not know, such as zram.
  while IFS= read -r device; do swapon "$device" 2>/dev/null || true; done < <(entries swap-device)
fi

if ((${#packages[@]})); then
  [[ ! -f $STATE/installing ]] || when_unlocked dpkg --force-confold --configure -a || true
  # dpkg keeps a package that something installed since then depends on.
  if ! when_unlocked dpkg --purge "${packages[@]}"; then
    grep -q 'dependency problems' "$TMP/log" || exit 1
  fi
  while IFS= read -r path; do restore "$path"; done < <(entries protected)
fi
if have containerd; then
  for i in "${!adopted[@]}"; do [[ ${adopted[i]} != */containerd ]] || unset 'adopted[i]'; done
fi
empty "${adopted[@]}"
while IFS= read -r path; do rmdir "$path" 2>/dev/null || true; done < <(entries folder | sort -r)

systemctl daemon-reload
for unit in "${units[@]}"; do
  if noted was-enabled "$unit" && exists "$unit"; then systemctl -q enable "$unit"; fi
  if noted was-active "$unit" && exists "$unit"; then systemctl restart "$unit"; fi
done
rm -rf /run/ooinstall-{ipam,join,files,lists-updated} "$STATE"
changed "uninstalled"
