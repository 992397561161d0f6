# shellcheck shell=bash
# Helm, and the Secret in which the cluster keeps its note of the add-on NAME.
# An object is a line "NAMESPACE KIND.GROUP/NAME", with "<none>" for no namespace. Of the note's lists,
# `uses` has all that it applies, `objects` those that it owns, and `leftovers` those that it owns and no longer applies.
NOTE=$TMP/note
HELM=$STATE/helm/$HELM_VERSION

# Gives each field a file in $NOTE.
read_note() {
  local field text
  mkdir "$NOTE"
  touch "$NOTE"/{digest,namespace,since,uses,objects,leftovers,workloads}
  # shellcheck disable=SC2016 # for kubectl to expand
  retry 60 kube -n kube-system get secret "ooinstall-addon-$NAME" --ignore-not-found \
    -o 'go-template={{range $field, $text := .data}}{{$field}} {{$text}}{{"\n"}}{{end}}' >"$TMP/fields"
  while read -r field text; do base64 -d <<<"$text" >"$NOTE/$field"; done <"$TMP/fields"
}

write_note() {
  printf 1 >"$NOTE/format"
  kube -n kube-system create secret generic "ooinstall-addon-$NAME" --from-file "$NOTE" --dry-run=client -o json |
    kube label --local -f - "ooinstall.io/addon=$NAME" -o json >"$TMP/note.json"
  retry 60 logged kube apply --server-side --force-conflicts --field-manager ooinstall -f "$TMP/note.json"
}

without() { grep -vxFf "$1" || true; } # FILE: a filter

of_others() { # FIELD: of every other add-on's note
  retry 60 kube -n kube-system get secrets -l "ooinstall.io/addon,ooinstall.io/addon!=$NAME" \
    -o "go-template={{range .items}}{{with .data.$1}}{{base64decode .}}{{\"\\n\"}}{{end}}{{end}}"
}

# Spares those that another add-on uses, as after a renaming, and the namespaces that it lives in.
delete_objects() { # FILE
  local namespace object
  { of_others uses && of_others namespace; } >"$TMP/used"
  awk '{print; print "<none> Namespace/" $1}' "$TMP/used" >"$TMP/shared"
  while read -r _ object; do notice "$object stays, since another add-on uses it"; done < <(grep -xFf "$TMP/shared" "$1")
  while read -r namespace object; do
    [[ $namespace != '<none>' ]] || namespace=default
    # Its kind may have gone with its definition.
    logged kube -n "$namespace" delete "$object" --ignore-not-found --timeout "${TIMEOUT}s" --request-timeout 0 2>/dev/null ||
      grep -q "doesn't have a resource type" "$TMP/log" || die "cannot delete $object: $(tail -n 3 "$TMP/log")"
    changed "deleted $object"
  done < <(tac "$1" | without "$TMP/shared")
}

fetch_helm() {
  local arch=amd64 url
  [[ ! -x $HELM ]] || return 0
  [[ $(uname -m) != aarch64 ]] || arch=arm64
  url=${HELM_URL%/}/helm-v$HELM_VERSION-linux-$arch.tar.gz
  rm -rf "$STATE/helm"
  mkdir "$STATE/helm"
  download "$url" "$url.sha256sum" "$HELM.tgz" || die "Helm comes from helm_release_url."
  tar -xzOf "$HELM.tgz" "linux-$arch/helm" >"$HELM.new"
  chmod 755 "$HELM.new"
  sync "$HELM.new"
  mv "$HELM.new" "$HELM"
  rm "$HELM.tgz"
}

# It leaves nothing in root's home.
helm() { HELM_CONFIG_HOME=$TMP/helm HELM_CACHE_HOME=$TMP/helm HELM_DATA_HOME=$TMP/helm KUBECACHEDIR=$TMP/cache "$HELM" "$@"; }
on_release() { direct helm --kubeconfig "$ADMIN" --kube-apiserver "$API" --namespace "$(<"$NOTE/namespace")" "$@"; }
