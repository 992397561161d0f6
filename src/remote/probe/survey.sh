# shellcheck shell=sh
# Prints sections, each after a line "@NAME". Every command runs this, so it starts few programs.
exec 3>&2 2>/dev/null
echo @uname
uname -nrm
echo @fqdn
# A dead name server must not hold up the rest.
if command -v timeout >/dev/null; then timeout 5 hostname -f; else hostname -f; fi
echo @uid
id -u
echo @cpus
nproc || getconf _NPROCESSORS_ONLN
echo @files
grep '' /etc/os-release /etc/machine-id /proc/meminfo /proc/sys/kernel/random/boot_id \
  /sys/class/net/*/mtu /sys/class/net/*/address
echo @addresses
ip -o addr
echo @routes4
ip -o -4 route
echo @routes6
ip -o -6 route
echo
echo @end
exec 2>&3
