# shellcheck shell=bash
# Fetches and verifies the programs that are not yet here. Installs nothing.
forget_unused_proxy
downloads=$STATE/downloads/$VERSION
missing=()
for program in kubeadm kubelet kubectl; do
  has_program $program || [[ -f $downloads/$program ]] || missing+=("$program")
done
((${#missing[@]})) || exit 0

if [[ $(uname -m) == aarch64 ]]; then arch=arm64; else arch=amd64; fi
install -d -m 700 "$STATE" "$downloads"
echo "$DOWNLOADER" >"$TMP/download.py"
if ! proxied "$PYTHON" "$TMP/download.py" "${RELEASE_URL%/}/$VERSION/bin/linux/$arch" "$downloads" "${missing[@]}"; then
  [[ -f $JOURNAL ]] || rm -rf "$STATE" # a host that has nothing else of ours is left as it was found
  exit 1
fi
changed "downloaded ${missing[*]}"
