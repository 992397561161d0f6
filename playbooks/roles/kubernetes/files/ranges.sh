# shellcheck shell=bash
# On the lead: prints "NAME POD-RANGE ADDRESS..." for each node, once the WANTED ones have a range.
on_lead
list() {
  local name
  kube get nodes -o 'jsonpath={range .items[?(@.spec.podCIDR)]}{.metadata.name} {.spec.podCIDR} {.status.addresses[?(@.type=="InternalIP")].address}{"\n"}{end}' >"$TMP/nodes" || return
  for name in "${WANTED[@]}"; do
    name=$name awk '$1 == ENVIRON["name"] && NF > 2 {found = 1} END {exit !found}' "$TMP/nodes" ||
      { echo "node $name has no pod range or no address" >&2; return 1; }
  done
}
retry 120 list
cat "$TMP/nodes"
