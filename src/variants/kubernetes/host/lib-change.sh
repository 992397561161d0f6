# shellcheck shell=bash
# Changing the settings of something that runs. PARTS are those to compare.
# While a change is under way, it has a folder here, and ooinstall takes nothing for known.
CHANGING=$STATE/undo
# shellcheck disable=SC2016,SC2034 # the quotes are for the user
CORRECT_AND_UPGRADE='If a setting is the cause, correct the config. Then run `ooinstall upgrade`, which applies it first.'

is_among() { [[ " ${*:2} " == *" $1 "* ]]; } # WORD WORD...
concerns() { is_among "$1" "${PARTS[@]}"; }

# Since STARTED. The line that says why it ended would be pushed out by a Go program's stack, or by its next start.
last_lines_of_unit() { # NAME
  journalctl -u "$1" --since "@$STARTED" -o cat --no-pager | awk '
    /\.service: Scheduled restart/ {before_start = count}
    /\.service: Main process exited/ {before_start = 0}
    /^goroutine [0-9]+ / {in_stack = 1}
    /^(Start|Stop)(ed|ing) |\.service: / {in_stack = 0; next}
    NF && !in_stack {lines[++count] = $0}
    END {for (at = 1; at <= (before_start ? before_start : count); at++) print lines[at]}' | tail -n 6
}

# ooinstall has left the new list beside the one that counts.
conclude() { # LIST
  mv "/etc/ooinstall/$1.next" "/etc/ooinstall/$1"
  sync -f /etc/ooinstall
  rm -rf "${CHANGING:?}/$1"
}

# Runs a phase of `kubeadm init`, which puts its files in $RENDERED and changes nothing.
RENDERED=$TMP/rendered
render() { # PHASE...
  rm -rf "$RENDERED"
  mkdir "$RENDERED"
  # A node has the CA without its key, which kubeadm would refuse as half a control plane; so it is hidden.
  # shellcheck disable=SC2016 # for the inner shell to expand
  KUBEADM_INIT_DRYRUN_DIR=$RENDERED logged direct unshare --mount --propagation private sh -ec \
    '"$0" || mount -t tmpfs tmpfs /etc/kubernetes/pki; exec /usr/local/bin/kubeadm init phase "$@"' \
    "$MASTER" "$@" --dry-run --config "$TMP/running.yml"
}
