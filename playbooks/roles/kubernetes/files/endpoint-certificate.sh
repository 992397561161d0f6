# shellcheck shell=bash
# Reissues the API server's certificate if it lacks a name. The server reloads it without a restart.
pki=/etc/kubernetes/pki
mkdir "$TMP/pki"
cp $pki/{ca,apiserver}.{crt,key} "$TMP/pki"
echo "${KUBEADM_CONFIG//@PKI@/"$TMP/pki"}" >"$TMP/kubeadm.yml"
issue=(kubeadm init phase certs apiserver --config "$TMP/kubeadm.yml")

# With a certificate present, kubeadm only checks its names.
if ! "${issue[@]}" >/dev/null 2>&1; then
  rm "$TMP"/pki/apiserver.*
  logged "${issue[@]}"
  replace "$TMP/pki/apiserver.key" $pki/apiserver.key 600
  replace "$TMP/pki/apiserver.crt" $pki/apiserver.crt 644
fi
serves_name() { direct curl -gfsS -m 5 -o /dev/null --cacert $pki/ca.crt --connect-to "::${API#https://}" "$API_URL/readyz"; }
retry 120 serves_name
