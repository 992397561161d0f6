# shellcheck shell=bash
# Changing the settings of something that runs. PARTS are those to compare.
# While a change is under way, it has a folder here, and ooinstall takes nothing for known.
CHANGING=$STATE/undo

is_among() { [[ " ${*:2} " == *" $1 "* ]]; } # WORD WORD...
concerns() { is_among "$1" "${PARTS[@]}"; }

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
  KUBEADM_INIT_DRYRUN_DIR=$RENDERED logged kubeadm init phase "$@" --dry-run --config "$TMP/running.yml"
}
