# shellcheck shell=bash
# Fails unless the API server and etcd serve the certificates that are on disk. Prints when those end.
serves() { # ADDRESS FILE
  local served
  served=$({ timeout 5 openssl s_client -connect "$1" 2>/dev/null || true; } | openssl x509 -noout -fingerprint -sha256)
  [[ $served == "$(openssl x509 -noout -fingerprint -sha256 -in "$2")" ]]
}

check() { retry 20 serves "$1" "$2" 2>/dev/null || die "$1 does not serve $2"; }

address=${OWN_API#https://}
check "$address" "$PKI/apiserver.crt"
check "${address%:*}:2379" "$PKI/etcd/server.crt"
check "${address%:*}:2380" "$PKI/etcd/peer.crt"
date -u -d "$(openssl x509 -noout -enddate -in "$PKI/apiserver.crt" | cut -d= -f2)" '+%F %R UTC'
