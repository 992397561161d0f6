# shellcheck shell=bash
# On the lead: prints "NAME POD-RANGE ADDRESS..." for each node, once the WANTED ones have a range.
printf '%s\n' "${WANTED[@]}" >"$TMP/wanted"
list() {
  kube get nodes -o 'jsonpath={range .items[?(@.spec.podCIDR)]}{.metadata.name} {.spec.podCIDR} {.status.addresses[?(@.type=="InternalIP")].address}{"\n"}{end}' >"$TMP/nodes" || return
  awk 'FILENAME ~ /nodes$/ {if (NF > 2) has_both[$1]; next}
    !($1 in has_both) {print "node " $1 " has no pod range or no address"; exit 1}' "$TMP"/{nodes,wanted} >&2
}
retry 120 list
cat "$TMP/nodes"
