# shellcheck shell=bash
# On the lead: deletes our join tokens, an interrupted run's too, and the uploaded certificates.
ours=$(printf 'ooinstall join' | base64)
names=$(retry 60 kube -n kube-system get secrets --field-selector type=bootstrap.kubernetes.io/token \
  -o "jsonpath={.items[?(@.data.description==\"$ours\")].metadata.name}")
# shellcheck disable=SC2086
retry 60 kube -n kube-system delete secret --ignore-not-found --wait=false kubeadm-certs $names
