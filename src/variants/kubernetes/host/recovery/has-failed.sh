# shellcheck shell=sh
# Whether this machine was rebuilt, and its control plane did not come up.
[ -f /var/lib/ooinstall/restore/failed ] && echo yes || echo no
