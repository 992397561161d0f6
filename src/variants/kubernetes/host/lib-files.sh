# shellcheck shell=bash
# The files of `kube_files`. DESTINATIONS and MODES describe those that wait in STAGED, each under its place in the list.
STAGED=/run/ooinstall-files

ship_files() {
  local i dest sent
  for i in "${!DESTINATIONS[@]}"; do
    dest=${DESTINATIONS[i]}
    sent=$STAGED/$i
    [[ ! -d $dest ]] || die "$dest is a folder on this host; a \`dest\` names the file itself"
    note shipped "$dest"
    if cmp -s "$sent" "$dest" && ((8#$(stat -c %a "$dest") == 8#${MODES[i]})); then continue; fi
    put_file "$dest" "$sent" "${MODES[i]}"
  done
  rm -rf $STAGED
}

# Takes away those that have left the config, and puts back what they replaced.
withdraw_files() {
  local path
  while IFS= read -r path; do
    if printf '%s\n' "${DESTINATIONS[@]}" | grep -xF -- "$path" >/dev/null; then continue; fi
    # A program that reads it would fail at its next start.
    if grep -qsFw -- "$path" /etc/kubernetes/manifests/*.yaml "$KUBELET_CONFIG" "$KUBELET_OWN_SETTINGS" /etc/containerd/{config.toml,certs.d/*/hosts.toml}; then
      notice "$path has left kube_files, and stays as it is for as long as a setting names it"
      continue
    fi
    if noted created "$path" && [[ -f $path ]]; then
      discard "$path"
    elif noted replaced "$path" && ! cmp -s "$STATE/original$path" "$path"; then
      keep_if_edited "$path"
      cp -aT --remove-destination "$STATE/original$path" "$path"
      changed "put back $path"
    fi
    disown_file "$path"
  done < <(entries shipped)
}

# Whatever is there from now on is someone else's.
disown_file() { # PATH
  path=$1 awk '
    {rest = $0; sub(/^[^\/]*/, "", rest)}
    !(rest == ENVIRON["path"] && $1 ~ /^(shipped|created|replaced|wrote)$/)' "$JOURNAL" >"$JOURNAL.new"
  sync "$JOURNAL.new"
  mv "$JOURNAL.new" "$JOURNAL"
}
