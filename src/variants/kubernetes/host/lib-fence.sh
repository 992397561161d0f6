# shellcheck shell=bash
# The fence of a master: fence.py, which is in FENCE_PROGRAM.

install_fence() {
  local unit=/etc/systemd/system/ooinstall-fence.service fenced python
  python=$(find_python)
  put "$STATE/fence.py" "$FENCE_PROGRAM"
  for fenced in kubelet.service "$VIRTUAL_IP_UNIT"; do
    put "/etc/systemd/system/$fenced.d/ooinstall-fence.conf" "# Written by ooinstall.
[Unit]
ConditionPathExists=!$STATE/left-out"
  done
  put $unit "# Written by ooinstall.
[Unit]
Description=Stops this control-plane host once the cluster has left it out
Wants=network-online.target
After=network-online.target
Before=kubelet.service $VIRTUAL_IP_UNIT
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart=$python -I $STATE/fence.py
TimeoutStartSec=30
Restart=always
RestartSec=5

[Install]
WantedBy=multi-user.target"
  run_unit "${unit##*/}" restart $unit "$STATE/fence.py"
}
