# shellcheck shell=bash
# The API server's certificate. The server reloads it without a restart.
PKI=/etc/kubernetes/pki

serves_names() {
  local name
  for name in "${NAMES[@]}"; do
    [[ $name != *:* ]] || name=[$name]
    direct curl -gsS -m 5 -o /dev/null --cacert $PKI/ca.crt --connect-to "::${API#https://}" "https://${name/#\*/any}/readyz" || return
  done
}

# CERTIFICATE_CONFIG has kubeadm write to the folder `made`.
reissue_certificate() {
  local made=$TMP/certificate
  mkdir "$made"
  cp $PKI/ca.{crt,key} "$made"
  echo "$CERTIFICATE_CONFIG" >"$TMP/certificate.yml"
  logged kubeadm init phase certs apiserver --config "$TMP/certificate.yml"
  replace "$made/apiserver.key" $PKI/apiserver.key 600
  replace "$made/apiserver.crt" $PKI/apiserver.crt 644
  retry 120 serves_names
}
