# shellcheck shell=bash
# On the lead: applies the user's network add-on, given as URL or as MANIFEST.
on_lead
if [[ -n $URL ]]; then
  proxied curl -gfsSL --retry 3 -m 120 -o "$TMP/manifest.yml" --url "$URL"
else
  echo "$MANIFEST" >"$TMP/manifest.yml"
fi
sum=$(digest "$TMP/manifest.yml")
applied manifest "$sum" && exit 0
# Custom resources are refused until their definitions are served.
retry 60 logged kube apply --server-side --force-conflicts --field-manager ooinstall -f "$TMP/manifest.yml"
mark manifest "$sum"
changed "applied the network manifest"
