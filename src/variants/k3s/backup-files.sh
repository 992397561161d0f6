# shellcheck shell=sh
# The token unlocks what the datastore holds of the keys, so a snapshot is useless without it.
server=/var/lib/rancher/k3s/server
[ -s $server/token ] || { echo "$server/token is missing" >&2; exit 1; }
find -L $server/token $server/agent-token $server/tls $server/cred $server/manifests /etc/rancher -type f -size -2048k 2>/dev/null || :
