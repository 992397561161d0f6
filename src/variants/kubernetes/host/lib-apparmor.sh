# shellcheck shell=bash
# Where this is on, as from Ubuntu 25.10, a process of `kubectl exec` gets its container's profile stacked with
# "unconfined". containerd's profile has no rule for that label, so those processes cannot signal each other.
STACKS_PROFILES=/proc/sys/kernel/apparmor_restrict_unprivileged_unconfined

# containerd's profile includes this folder, so it stays containerd's own. It is loaded once after each boot.
allow_signals_in_execs() {
  [[ -f $STACKS_PROFILES && $(<$STACKS_PROFILES) == 1 && -f /etc/apparmor.d/abstractions/base ]] || return 0
  put /etc/apparmor.d/abstractions/base.d/ooinstall '# Written by ooinstall. A profile treats its own stacked label like its plain one.
signal peer="@{profile_name}//&unconfined",
ptrace (read, readby) peer="@{profile_name}//&unconfined",'
}
