# shellcheck shell=sh
# Prints "yes" if the host asks for a reboot. Debian leaves no file for a new kernel without unattended-upgrades.
booted=$(sed -n 's/^btime //p' /proc/stat)
if [ -e /run/reboot-required ] || [ -e /run/reboot-needed ]; then
  echo yes
elif find /boot -maxdepth 1 -name 'vmlinu[xz]-*' -newerct "@$booted" 2>/dev/null | grep -q .; then
  echo yes
elif command -v needs-restarting >/dev/null && ! needs-restarting -r >/dev/null 2>&1; then
  echo yes
fi
