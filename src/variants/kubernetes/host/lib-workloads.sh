# shellcheck shell=bash
# Waits for the objects of an add-on, and says why they are not ready.

# Prints those of the manifests' objects that exist, each after the time of its creation.
list_objects() { # KUBECTL-ARGUMENT...
  kube get "$@" --ignore-not-found --no-headers \
    -o custom-columns=T:.metadata.creationTimestamp,S:.metadata.namespace,K:.kind,V:.apiVersion,N:.metadata.name |
    awk '{group = $4; if (sub(/\/.*/, "", group)) $3 = $3 "." group; print $1, $2, $3 "/" $5}'
}

only_workloads() { grep -E ' (Deployment|DaemonSet|StatefulSet)\.apps/' || true; }

is_ready() { # NAMESPACE OBJECT
  local state
  if [[ $2 == Job.batch/* ]]; then
    # One that is gone was deleted when it had ended.
    state=$(kube -n "$1" get "$2" --ignore-not-found -o 'jsonpath=there {.status.completionTime}') && [[ $state != 'there ' ]]
  elif state=$(kube -n "$1" rollout status --watch=false "$2" 2>&1); then
    [[ $state != *[Ww]aiting* ]]
  else
    # One whose pods are replaced only by hand.
    [[ $state == *'only available for RollingUpdate'* ]]
  fi
}

pods_of() { # NAMESPACE OBJECT
  local selector
  # shellcheck disable=SC2016 # for kubectl to expand
  selector=$(kube -n "$1" get "$2" -o 'go-template={{range $key, $value := .spec.selector.matchLabels}}{{$key}}={{$value}},{{end}}')
  explain_pods "$1" "${selector%,}"
}

# Prints the first few that are not ready, newest first, each with its reason and its last lines.
explain_pods() { # NAMESPACE SELECTOR
  local pod phase ready reason shown=0 words
  while read -r pod phase ready reason _; do
    [[ $ready != ready=True && $phase != Succeeded ]] || continue
    ((shown++ < 3)) || break
    echo "  the pod $1/$pod is not ready: ${reason:-$phase}"
    words=$(kube -n "$1" logs --all-containers --tail 3 "$pod" 2>/dev/null) || true
    [[ -n $words ]] || words=$(kube -n "$1" get events --field-selector "type=Warning,involvedObject.name=$pod" \
      -o 'jsonpath={range .items[*]}{.message}{"\n"}{end}' | awk 'length > length(longest) {longest = $0} END {print longest}')
    grep . <<<"$words" | cut -c-400 | sed 's/^/    /'
  done < <(kube -n "$1" get pods -l "$2" --sort-by .metadata.creationTimestamp -o 'jsonpath={range .items[*]}{.metadata.name} {.status.phase} ready={.status.conditions[?(@.type=="Ready")].status} {.status.containerStatuses[*].state.*.reason}{"\n"}{end}' | tac)
}

explain() { # NAMESPACE OBJECT
  local said
  said=$(pods_of "$@") || true
  # It may have been refused its pods.
  [[ -n $said ]] || said=$(kube -n "$1" get events --field-selector reason=FailedCreate -o 'jsonpath=  {.items[-1:].message}' 2>/dev/null) || true
  echo "$said"
}

await_objects() { # FILE
  local deadline=$((SECONDS + TIMEOUT)) namespace object definitions
  mapfile -t definitions < <(grep -o 'CustomResourceDefinition\..*' "$1")
  ((${#definitions[@]} == 0)) || retry 60 logged kube wait --for condition=Established "${definitions[@]}"
  while read -r namespace object; do
    until is_ready "$namespace" "$object"; do
      ((SECONDS < deadline)) || die "${object%%.*} $namespace/${object#*/} of the add-on $NAME is not ready after $TIMEOUT s:"$'\n'"$(explain "$namespace" "$object")"
      sleep 1
    done
  done < <(only_workloads <"$1"; grep ' Job\.batch/' "$1")
}
