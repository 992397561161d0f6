# shellcheck shell=bash
# Gives the kubelet CERTIFICATE, in a dated file behind a link, as its own rotation does.
{ echo "$CERTIFICATE" && openssl pkey -in "$KUBELET_CERTIFICATE"; } >"$TMP/pair"
dated=${KUBELET_CERTIFICATE/current/$(date -u +%F-%H-%M-%S)}
replace "$TMP/pair" "$dated" 600
ln -sf "$dated" "$KUBELET_CERTIFICATE"
systemctl restart kubelet.service
