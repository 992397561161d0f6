# shellcheck shell=bash
# On the lead: prints what a host needs in order to join. Secrets go to stdout, and only there.
on_lead
is_member || die "the cluster on $LEAD_NAME is not fully installed: run the install again"
sed "s|server: .*|server: $API|" "$ADMIN" >"$TMP/admin.conf"
token=$(retry 120 kubeadm token create --kubeconfig "$TMP/admin.conf" --ttl 15m --description "ooinstall join")

key=
if $MASTER; then
  key=$(kubeadm certs certificate-key)
  config=$(retry 60 recorded_config)
  cat >"$TMP/kubeadm.yml" <<E
$config
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
certificateKey: "$key"
localAPIEndpoint: {advertiseAddress: "$LEAD_IP"}
nodeRegistration: {criSocket: "unix:///run/containerd/containerd.sock"}
E
  retry 60 kubeadm init phase upload-certs --upload-certs --skip-certificate-key-print \
    --config "$TMP/kubeadm.yml" --kubeconfig "$TMP/admin.conf" >/dev/null
  # kubeadm keeps the upload for two hours, by way of a token that owns it.
  owner=$(retry 60 kube -n kube-system get secret kubeadm-certs -o 'jsonpath={.metadata.ownerReferences[0].name}')
  retry 60 kube -n kube-system patch secret "$owner" -p \
    "{\"stringData\": {\"expiration\": \"$(date -u -d '15 minutes' +%FT%TZ)\", \"description\": \"ooinstall join\"}}" >/dev/null
fi
printf '{"token": "%s", "key": "%s", "ca": "%s"}\n' "$token" "$key" "$(base64 -w0 /etc/kubernetes/pki/ca.crt)"
