# shellcheck shell=bash
# Reissues the API server's certificate if it lacks one of NAMES. The server reloads it without a restart.
pki=/etc/kubernetes/pki
serves_names() {
  local name
  for name in "${NAMES[@]}"; do
    [[ $name != *:* ]] || name=[$name]
    direct curl -gsS -m 5 -o /dev/null --cacert $pki/ca.crt --connect-to "::${API#https://}" "https://${name/#\*/any}/readyz" || return
  done
}
serves_names 2>/dev/null && exit 0

mkdir "$TMP/pki"
cp $pki/ca.{crt,key} "$TMP/pki"
echo "${KUBEADM_CONFIG//@PKI@/"$TMP/pki"}" >"$TMP/kubeadm.yml"
logged kubeadm init phase certs apiserver --config "$TMP/kubeadm.yml"
replace "$TMP/pki/apiserver.key" $pki/apiserver.key 600
replace "$TMP/pki/apiserver.crt" $pki/apiserver.crt 644
retry 120 serves_names
