# shellcheck shell=bash
# A client that writes throughout, for faults that may cost a few writes.
WRITES=$WORK/writes

# start_writer ADDRESS:PORT PYTHON...: PYTHON runs writer.py.
start_writer() {
  local authority
  authority=$(on "${VIA:-m1}" base64 -w0 /etc/kubernetes/pki/ca.crt)
  if ! k get namespace writes >/dev/null 2>&1; then
    k create namespace writes >/dev/null
    k -n writes create serviceaccount writer >/dev/null
    k -n writes create rolebinding writer --clusterrole edit --serviceaccount writes:writer >/dev/null
  fi
  : >"$WRITES"
  exec {WRITER}> >("${@:2}" "$1" "at-$SECONDS" "$authority" >>"$WRITES")
  k -n writes create token writer --duration 2h | xargs >&"$WRITER"
  writes_again
}

start_outside_writer() { start_writer "$1" lab ctl python3 "$LAB_SOURCE/writer.py"; } # ADDRESS:PORT

# Ends it, and looks for every write that it was told is done.
stop_writer() {
  echo >&"$WRITER"
  sleep 3
  awk '$2 == "ok" {print "configmap/" $3}' "$WRITES" | sort >"$WORK/acknowledged"
  equal "acknowledged writes that are lost" "" "$(k -n writes get configmaps -o name | sort | comm -23 "$WORK/acknowledged" -)"
  echo "## $(wc -l <"$WORK/acknowledged") writes were acknowledged, and none is lost"
}

is_steady_after() { (($(tail -n +"$(($1 + 1))" "$WRITES" | tail -n 25 | grep -c ' ok ') == 25)); } # LINE

# Waits for 25 new writes in a row.
writes_again() {
  retry 90 is_steady_after "$(wc -l <"$WRITES")" || fail "the writes did not come back:"$'\n'"$(tail -n 5 "$WRITES")"
}

# longest_gap SINCE: between two acknowledged writes, in milliseconds.
longest_gap() { awk -v since="$1" '$2 == "ok" {if ($1 > since && last && $1 - last > gap) gap = $1 - last; last = $1} END {printf "%d", gap * 1000}' "$WRITES"; }
