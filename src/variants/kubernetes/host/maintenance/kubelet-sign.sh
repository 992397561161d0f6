# shellcheck shell=bash
# Prints a certificate for REQUEST, which a node has sent. It may ask for no name but REQUESTER.
require_authority "$PKI/ca"
echo "$REQUEST" >"$TMP/request"
subject=$(openssl req -noout -subject -nameopt RFC2253 -in "$TMP/request")
[[ $subject == "subject=CN=system:node:$REQUESTER,O=system:nodes" ]] || die "the request is not that of the node $REQUESTER: $subject"
printf '%s\n' basicConstraints=critical,CA:FALSE keyUsage=critical,digitalSignature extendedKeyUsage=clientAuth >"$TMP/extensions"
logged openssl x509 -req -in "$TMP/request" -CA "$PKI/ca.crt" -CAkey "$PKI/ca.key" -set_serial "0x$(openssl rand -hex 16)" \
  -days 365 -extfile "$TMP/extensions" -out "$TMP/certificate"
cat "$TMP/certificate"
