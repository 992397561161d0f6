# shellcheck shell=sh
# A kubelet renews its own certificate, but only with one that is still valid.
certificate=/var/lib/kubelet/pki/kubelet-client-current.pem
openssl x509 -noout -in $certificate 2>/dev/null || exit 0
openssl x509 -noout -checkend 3600 -in $certificate >/dev/null || echo yes
