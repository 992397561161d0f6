# shellcheck shell=bash disable=SC2034
PKI=/etc/kubernetes/pki
KUBELET_CERTIFICATE=/var/lib/kubelet/pki/kubelet-client-current.pem

require_authority() { # PATH, without .crt
  [[ -f $1.key ]] || die "$1.key is missing, so only whoever holds it can issue certificates"
  openssl x509 -noout -checkend 0 -in "$1.crt" >/dev/null ||
    die "the authority $1.crt has itself expired, and neither kubeadm nor ooinstall replaces one"
}

etcd_image() { # VERSION; from where the present one came
  local present name
  present=$(image_in "$(manifest_of etcd)")
  name=${present##*/}
  echo "${present%/*}/${name%%[:@]*}:$1-0"
}

# The API server goes first, so that no request under way loses its etcd. Starting the kubelet undoes it.
stop_serving() {
  stop_api
  stop_containers etcd || true
}
