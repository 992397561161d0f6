# shellcheck shell=sh
# A kubelet renews its own certificate, but only with one that is still valid.
certificate=/var/lib/kubelet/pki/kubelet-client-current.pem
if [ -f $certificate ] && ! openssl x509 -noout -checkend 3600 -in $certificate >/dev/null; then echo yes; fi
