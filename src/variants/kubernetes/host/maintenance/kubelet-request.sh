# shellcheck shell=bash
# Prints a request for the kubelet's name and key. The key stays here.
openssl x509 -x509toreq -in "$KUBELET_CERTIFICATE" -signkey "$KUBELET_CERTIFICATE" | openssl req
