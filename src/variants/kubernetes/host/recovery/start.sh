# shellcheck shell=bash
# Gives the kubelet its manifests back.
for name in "${STATIC_PODS[@]}"; do
  [[ -f $(manifest_of "$name") ]] || replace "$STOPPED/$name.yaml" "$(manifest_of "$name")" 600
done
sync /etc/kubernetes/manifests
rm -rf "$STOPPED"
is_member || finish
systemctl restart kubelet.service
