# shellcheck shell=bash
# Has kubeadm judge its config: the one that this host is about to get, or else the one that it has.
kubeadm=$STATE/downloads/$VERSION/kubeadm
if [[ -f $kubeadm && ! -x $kubeadm ]]; then
  mount=$(stat -c %m "$kubeadm")
  [[ -f $JOURNAL ]] || rm -rf "$STATE"
  die "$mount is mounted \`noexec\`, and programs must be run from $STATE; no host was changed"
elif [[ ! -f $kubeadm ]]; then
  kubeadm=/usr/local/bin/kubeadm
  VERSION=$(<"$STATE/applied/kubeadm")
fi
echo "${CHECKED_CONFIG/@VERSION@/$VERSION}" >"$TMP/kubeadm.yml"
direct "$kubeadm" config validate --config "$TMP/kubeadm.yml" >"$TMP/log" 2>&1 && exit 0
[[ -f $JOURNAL ]] || rm -rf "$STATE" # a host that has nothing else of ours is left as it was found
die "kubeadm does not accept these settings, so no host was changed:"$'\n'"$(grep -v '^To see the stack trace' "$TMP/log")"
