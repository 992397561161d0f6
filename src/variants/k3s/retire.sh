# shellcheck shell=sh
# A server that etcd has removed exits, and may join again if it is restarted. Stopping it first would cost a cluster
# of two its quorum. The file deletes itself, so that a k3s that is installed here later does not find it.
[ -d /run/systemd/system ] || exit 0
file=/run/systemd/system/k3s.service.d/ooinstall-retired.conf
mkdir -p "${file%/*}" &&
  printf '[Service]\nRestart=no\nExecStopPost=/bin/rm -f %s\n' $file >$file &&
  systemctl daemon-reload
