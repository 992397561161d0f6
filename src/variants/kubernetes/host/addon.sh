# shellcheck shell=bash
# On the lead: applies a chart or a manifest, and waits for it. Its note has a digest only once that has worked.
read_note
WAS_CUT_SHORT=false
[[ ! -s $NOTE/since ]] || WAS_CUT_SHORT=true

begin() {
  : >"$NOTE/digest"
  printf %s "$SHOWN" >"$NOTE/shown"
  printf %s "$NAMESPACE" >"$NOTE/namespace"
  $WAS_CUT_SHORT || date -u +%FT%TZ >"$NOTE/since"
  [[ -z $NETWORK ]] || mark network "$NETWORK"
  write_note
}

# From here on, no tool of ours is at work on it.
end() { # HAS-FAILED
  only_workloads <"$TMP/objects" >"$NOTE/workloads"
  # After a failure, it may still have all that it had.
  if $1; then sort -u "$TMP/objects" "$NOTE/uses" -o "$NOTE/uses"; else cp "$TMP/objects" "$NOTE/uses"; fi
  : >"$NOTE/since"
  write_note
}

fetch_chart() {
  local chart=$CHART
  mkdir "$TMP"/{helm,chart}
  if [[ $CHART != *://* && $REPOSITORY == oci://* ]]; then
    chart=${REPOSITORY%/}/$CHART
  elif [[ $CHART != *://* ]]; then
    echo "$REPOSITORIES" >"$TMP/helm/repositories.yaml"
    chart=addon/$CHART
    logged proxied helm repo update || die "the repository of the add-on $NAME cannot be read"
  fi
  logged proxied helm pull --destination "$TMP/chart" --version "$CHART_VERSION" -- "$chart" ||
    die "the chart of the add-on $NAME cannot be had"
}

apply_chart() {
  local has_failed=false forcing=(--server-side=true --force-conflicts)
  # Helm 4 stops at a field that an operator or `kubectl edit` has written since. Helm 3 overwrites it unasked.
  [[ $HELM_VERSION != 3.* ]] || forcing=()
  fetch_helm
  fetch_chart
  echo "$VALUES" >"$TMP/values.yml"
  begin
  # Helm would take a revision that was cut short for someone else's work in progress.
  if $WAS_CUT_SHORT; then
    logged kube -n "$NAMESPACE" delete secrets -l "owner=helm,name=$NAME,status in (pending-install,pending-upgrade)"
  fi
  logged on_release upgrade --install --create-namespace --reset-values --values "$TMP/values.yml" \
    "${forcing[@]}" --timeout "${TIMEOUT}s" "$NAME" "$TMP"/chart/* || has_failed=true
  : >"$TMP/objects"
  if $has_failed; then
    end true
    die "Helm could not apply the add-on $NAME"$'\n'"$(explain_pods "$NAMESPACE" job-name)"
  fi
  on_release get manifest "$NAME" >"$TMP/manifest.yml"
  # With this default, and no --namespace, a chart may also have objects in other namespaces.
  cp "$ADMIN" "$TMP/admin.conf"
  ADMIN=$TMP/admin.conf logged kube config set-context --current --namespace "$NAMESPACE"
  if grep -q '^kind:' "$TMP/manifest.yml"; then
    ADMIN=$TMP/admin.conf list_objects -f "$TMP/manifest.yml" | cut -d' ' -f2- >"$TMP/objects"
  fi
  end false
}

fetch_manifest() {
  local i
  mkdir "$TMP/manifest"
  for i in "${!FILES[@]}"; do printf %s "${FILES[i]}" >"$TMP/manifest/$(printf %04d "$i")-${FILE_NAMES[i]%.*}.yml"; done
  [[ -n $URL ]] || return 0
  # It may hold a password, so it is no argument.
  sed 's/[\\"]/\\&/g; s/.*/url = "&"/' <<<"$URL" | proxied curl -gfsSL --retry 3 -m 120 -o "$TMP/manifest/download.yml" -K - ||
    die "the manifest of the add-on $NAME cannot be had"
}

# A custom resource is refused until its definition is served, and an object until its namespace is there.
send_manifest() {
  local deadline=$((SECONDS + 30))
  until kube apply --server-side --force-conflicts --field-manager ooinstall -f "$TMP/manifest" >/dev/null 2>"$TMP/refused"; do
    ((SECONDS < deadline)) && grep -qE 'no matches for kind|not found|webhook|connection refused' "$TMP/refused" || return 1
    sleep 2
  done
}

apply_manifest() {
  local has_failed=false
  fetch_manifest
  begin
  send_manifest || has_failed=true
  list_objects -f "$TMP/manifest" >"$TMP/dated" 2>"$TMP/errors" || $has_failed || die "$(<"$TMP/errors")"
  cut -d' ' -f2- "$TMP/dated" >"$TMP/objects"
  # It owns what it has created or has from another add-on, and not what it has merely changed.
  { of_others objects && of_others leftovers; } >"$TMP/theirs"
  {
    cat "$NOTE"/{objects,leftovers}
    awk -v since="$(<"$NOTE/since")" '$1 >= since {print $2, $3}' "$TMP/dated"
    grep -xFf "$TMP/theirs" "$TMP/objects" || true
  } | awk '!seen[$0]++' >"$TMP/own"
  if $has_failed; then : >"$NOTE/leftovers"; else without "$TMP/objects" <"$TMP/own" >"$NOTE/leftovers"; fi
  without "$NOTE/leftovers" <"$TMP/own" >"$NOTE/objects"
  end $has_failed
  ! $has_failed || die "kubectl could not apply the add-on $NAME:"$'\n'"$(head -n 8 "$TMP/refused" | sed "s|$TMP/manifest/[0-9]*-\?||g" | cut -c-400)"
}

[[ $NETWORK != flannel ]] || admit_nodes_to_flannel
if [[ -n $CHART ]]; then apply_chart; else apply_manifest; fi
await_objects "$TMP/objects"
if [[ -s $NOTE/leftovers ]] && $PRUNES; then
  delete_objects "$NOTE/leftovers"
  : >"$NOTE/leftovers"
elif [[ -s $NOTE/leftovers ]]; then
  notice "these have left the manifest, and stay until \`apply --prune\`: $(cut -d' ' -f2 "$NOTE/leftovers" | xargs)"
fi
printf %s "$DIGEST" >"$NOTE/digest"
write_note
changed "applied $NAME"
