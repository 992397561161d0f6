# shellcheck shell=sh disable=SC2154
lock=/run/ooinstall.lock
command -v flock >/dev/null || exit
exec 9>>$lock
# The short wait lets the session of a run that has just ended close.
if [ "$(cat $lock)" != "$holder" ] && flock -w 2 9 || flock -n 9; then
  echo "$holder" >$lock
  echo "ooinstall-lock: taken"
  while [ -n "$(timeout 60 head -n 1 9>&-)" ]; do :; done
else
  echo "ooinstall-lock: $(cat $lock)"
fi
