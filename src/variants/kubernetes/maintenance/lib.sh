# shellcheck shell=bash disable=SC2034
PKI=/etc/kubernetes/pki
KUBELET_CERTIFICATE=/var/lib/kubelet/pki/kubelet-client-current.pem

require_authority() { # PATH, without .crt
  [[ -f $1.key ]] || die "$1.key is missing, so only whoever holds it can issue certificates"
  openssl x509 -noout -checkend 0 -in "$1.crt" >/dev/null ||
    die "the authority $1.crt has itself expired, and neither kubeadm nor ooinstall replaces one"
}

etcd_image() { # VERSION; from where the present one came
  local present
  present=$(image_in "$(manifest_of etcd)")
  echo "${present%:*}:$1-0"
}

is_running() { ctr -n k8s.io tasks ls | grep -E "^$1 .*RUNNING" >/dev/null; } # CONTAINER

# As the kubelet would: it has 30 s to finish its requests, or to hand over etcd's lead.
stop_containers() { # NAME
  local id deadline=$((SECONDS + 30))
  for id in $(containers_of "$1"); do
    ctr -n k8s.io tasks kill --signal SIGTERM "$id" 2>/dev/null || continue
    while is_running "$id" && ((SECONDS < deadline)); do sleep 0.3; done
    if is_running "$id"; then ctr -n k8s.io tasks kill --signal SIGKILL "$id" || true; fi
  done
}

# The API server goes first, so that no request under way loses its etcd. Starting the kubelet undoes it.
stop_serving() {
  systemctl stop kubelet.service
  stop_containers kube-apiserver || true
  stop_containers etcd || true
}
