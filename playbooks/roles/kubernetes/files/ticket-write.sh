# shellcheck shell=bash
# Leaves the join's secrets in memory-backed files that only root can read.
install -d -m 700 /run/ooinstall-join
echo "$JOIN_CONFIG" >/run/ooinstall-join/join.yml
cat >/run/ooinstall-join/discovery.conf <<E
apiVersion: v1
kind: Config
clusters: [{name: kubernetes, cluster: {server: "$API_URL", certificate-authority-data: "$CA"}}]
users: [{name: join, user: {token: "$TOKEN"}}]
contexts: [{name: join, context: {cluster: kubernetes, user: join}}]
current-context: join
E
