# shellcheck shell=bash
# Renews this master's certificates, and restarts what holds one. None of it needs the API.
# etcd reads its own afresh for each connection, so it goes on running.
for authority in ca front-proxy-ca etcd/ca; do require_authority "$PKI/$authority"; done
was_ready=false
if api_ready "$OWN_API" 2>/dev/null; then was_ready=true; fi

echo "${KUBEADM_CONFIG/@VERSION@/$(kubeadm version -o short)}" >"$TMP/renewal.yml"

files=("$PKI"/{apiserver{,-kubelet-client,-etcd-client},front-proxy-client,etcd/{server,peer,healthcheck-client}}.crt
  /etc/kubernetes/{admin,controller-manager,scheduler}.conf)
sha256sum "${files[@]}" >"$TMP/before"
logged kubeadm certs renew all --config "$TMP/renewal.yml"
sync -f /etc/kubernetes
# kubeadm passes over some files with only a warning.
if unchanged=$(sha256sum "${files[@]}" | grep -xFf "$TMP/before"); then
  die "kubeadm did not renew these:"$'\n'"$(cut -c67- <<<"$unchanged")"
fi

for name in kube-controller-manager kube-scheduler kube-apiserver; do
  mapfile -t old < <(containers_of $name)
  if [[ $name == kube-apiserver ]] && $was_ready && is_behind_balancer; then
    stop_api
    systemctl start kubelet.service
  else
    stop_containers $name
  fi
  if $was_ready && ! await_pod $name 3 "${old[@]}"; then
    die "$name did not come back. Its last lines:"$'\n'"$(last_lines_of_pod $name)"
  fi
done
# The kubelet waits up to five minutes before it starts a pod that kept failing, unless it restarts.
$was_ready || systemctl restart kubelet.service
