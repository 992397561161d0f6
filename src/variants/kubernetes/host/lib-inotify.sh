# shellcheck shell=bash
# Every container's shim and every followed log takes an inotify instance of root's, and the kernel allows 128.
INOTIFY_KEY=fs.inotify.max_user_instances
INOTIFY_LEAST=8192

# What the host's own files set at boot, if anything.
inotify_limit_at_boot() {
  { systemd-analyze cat-config sysctl.d 2>/dev/null || true; } | awk -F= -v key=$INOTIFY_KEY '
    /^# \/.*\.conf$/ {is_ours = /-ooinstall-inotify\.conf$/}
    {gsub(/[ \t]/, ""); sub(/^-/, ""); gsub(/\//, ".", $1)}
    !is_ours && $1 == key && $2 ~ /^[0-9]+$/ {value = $2}
    END {print value}'
}

raise_inotify_limit() {
  local first=/etc/sysctl.d/00-ooinstall-inotify.conf last=/etc/sysctl.d/99-zz-ooinstall-inotify.conf
  local live=/proc/sys/${INOTIFY_KEY//.//} own file value
  # Read first, our file gives way to any of the user's. Only to win over a lower value is it read last.
  own=$(inotify_limit_at_boot)
  if ((10#${own:-$INOTIFY_LEAST} < INOTIFY_LEAST)); then file=$last; else file=$first; fi
  put $file "$INOTIFY_KEY = $INOTIFY_LEAST"
  if [[ $file == "$first" && -f $last ]]; then discard $last; fi

  value=$(<"$live")
  ((value < INOTIFY_LEAST)) || return 0
  if [[ ! -w $live ]]; then
    notice "$INOTIFY_KEY is $value and cannot be changed from here: set it to $INOTIFY_LEAST on the machine that holds this container"
    return
  fi
  set_sysctl $INOTIFY_KEY $INOTIFY_LEAST
}
