# shellcheck shell=bash
# Every namespace has a copy of the authority's certificate, whose eighth line is part of its key.
part=$(sed -n 8p /etc/kubernetes/pki/ca.crt)
[[ -n $part ]] && grep -qaF -- "$part" "$SNAPSHOT" && echo yes || echo no
