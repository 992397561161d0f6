# shellcheck shell=bash
# On the lead: prints a join token and the cluster's authority. They go to stdout, and only there.
# With INIT_CONFIG, which has a key, it also uploads the certificates for a master.
is_member || die "the cluster on $NODE_NAME is not fully installed: run the install again"
write_own_admin_config
token=$(retry 120 kubeadm token create --kubeconfig "$TMP/admin.conf" --ttl 15m --description "ooinstall join")

# A kubelet that starts before the controller manager can sign its certificate is refused again and again. It then
# backs off from reading the Services, and its first pods wait up to half a minute. This account shows that it has started.
retry 30 kube -n default get serviceaccount default >/dev/null 2>&1 || true

if [[ -n $INIT_CONFIG ]]; then
  config=$(retry 60 recorded_config)
  printf '%s\n' "$config" "$INIT_CONFIG" >"$TMP/kubeadm.yml"
  retry 60 kubeadm init phase upload-certs --upload-certs --skip-certificate-key-print \
    --config "$TMP/kubeadm.yml" --kubeconfig "$TMP/admin.conf" >/dev/null
  # kubeadm keeps the upload for two hours, by way of a token that owns it.
  owner=$(retry 60 kube -n kube-system get secret kubeadm-certs -o 'jsonpath={.metadata.ownerReferences[0].name}')
  retry 60 kube -n kube-system patch secret "$owner" -p \
    "{\"stringData\": {\"expiration\": \"$(date -u -d '15 minutes' +%FT%TZ)\", \"description\": \"ooinstall join\"}}" >/dev/null
fi
echo "$token $(base64 -w0 /etc/kubernetes/pki/ca.crt)"
