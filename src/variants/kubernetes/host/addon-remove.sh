# shellcheck shell=bash
# On the lead: removes an add-on. Its note goes last, so that an interrupted removal can be run again.
read_note
# Should it be put back into the config meanwhile, it is applied again.
: >"$NOTE/digest"
write_note
if [[ -s $NOTE/namespace ]]; then
  fetch_helm
  logged on_release uninstall --ignore-not-found --wait --timeout "${TIMEOUT}s" "$NAME"
else
  cat "$NOTE"/{objects,leftovers} >"$TMP/objects"
  delete_objects "$TMP/objects"
fi
retry 60 logged kube -n kube-system delete secret "ooinstall-addon-$NAME" --ignore-not-found
changed "removed $NAME"
