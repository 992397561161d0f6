# shellcheck shell=bash
# Fetches and verifies the programs that are not yet here. Installs nothing.
set_proxy
if [[ $(uname -m) == aarch64 ]]; then arch=arm64; else arch=amd64; fi
wanted=()
want() { [[ -f $3 ]] || wanted+=("$@"); } # URL CHECKSUM-URL PATH

offers_containerd() {
  debian_like || return 1
  is_at_least "$(offered_version containerd)" "$CONTAINERD_OLDEST" || update_package_lists
  is_at_least "$(offered_version containerd)" "$CONTAINERD_OLDEST"
}

# A containerd that the user installed is replaced only if they say so; preflight judges its version.
takes_runtime_from_archives() {
  [[ $CONTAINERD_SOURCE != package ]] || return 1
  if [[ $CONTAINERD_SOURCE == archive ]] || noted runtime archive; then return 0; fi
  if have containerd; then
    noted package containerd && ! is_at_least "$(containerd --version | awk '{sub(/^v/, "", $3); print $3}')" "$CONTAINERD_OLDEST"
  else
    ! offers_containerd
  fi
}

if [[ $CONTAINERD_SOURCE == package ]] && ! have containerd && ! offers_containerd; then
  die "no package offers containerd $CONTAINERD_OLDEST or later; install one, or remove containerd_source: package"
fi

for program in kubeadm kubelet kubectl; do
  url=${RELEASE_URL%/}/$VERSION/bin/linux/$arch/$program
  has_program $program || want "$url" "$url.sha256" "$STATE/downloads/$VERSION/$program"
done

# Archives of an interrupted run may be of other versions.
versions="${CONTAINERD[1]} ${RUNC[1]}"
[[ $(cat "$ARCHIVES/versions" 2>/dev/null) == "$versions" ]] || rm -rf "$ARCHIVES"
from_archives=false
if takes_runtime_from_archives; then from_archives=true; fi
if $from_archives && ! applied containerd "$versions"; then
  build=containerd
  is_at_least "$(getconf GNU_LIBC_VERSION 2>/dev/null | cut -d' ' -f2)" 2.35 || build=containerd-static
  url=${CONTAINERD[0]%/}/v${CONTAINERD[1]}/$build-${CONTAINERD[1]}-linux-$arch.tar.gz
  want "$url" "$url.sha256sum" "$ARCHIVES/containerd.tgz"
  url=${RUNC[0]%/}/v${RUNC[1]}
  want "$url/runc.$arch" "$url/runc.sha256sum" "$ARCHIVES/runc"
fi
if ! is_member && lacks_cni_plugins "$NETWORK" && { $from_archives || ! debian_like; }; then
  url=${CNI[0]%/}/v${CNI[1]}/cni-plugins-linux-$arch-v${CNI[1]}.tgz
  want "$url" "$url.sha256" "$ARCHIVES/cni.tgz"
fi
((${#wanted[@]})) || exit 0

install -d -m 700 "$STATE" "$STATE/downloads/$VERSION" "$ARCHIVES"
echo "$versions" >"$ARCHIVES/versions"
download "${wanted[@]}" &
downloading=$!
# Meanwhile. What fails here fails again at the install, which says why.
is_member || prefetch_packages $from_archives
if ! wait $downloading; then
  [[ -f $JOURNAL ]] || rm -rf "$STATE" # a host that has nothing else of ours is left as it was found
  if $from_archives && [[ $CONTAINERD_SOURCE == auto ]]; then
    echo "No package offers containerd $CONTAINERD_OLDEST or later, so it comes from containerd_release_url," \
      "with runc_release_url and cni_release_url." >&2
    cat "$TMP/update-errors" >&2 2>/dev/null || true
  fi
  exit 1
fi
changed "downloaded the programs"
