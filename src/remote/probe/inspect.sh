# shellcheck shell=sh disable=SC2034
# The questions that need no Python. Each sets `answer`, or leaves it empty if it cannot tell.

ask_systemd() { whether test -d /run/systemd/system; }

ask_program() { whether command -v "$1"; }

ask_cgroups() {
  if [ -f /sys/fs/cgroup/cgroup.controllers ]; then
    read -r answer </sys/fs/cgroup/cgroup.controllers
    answer="2 $answer"
  elif [ -r /proc/cgroups ]; then
    answer=1
    while read -r name _ _ enabled; do
      [ "$enabled" != 1 ] || answer="$answer $name"
    done </proc/cgroups
  fi
}

# Sets `folder` to this one, or to the one in which it will be made.
nearest_folder() {
  folder=/${1#/}
  while [ ! -d "$folder/" ]; do folder=${folder%/*}; done
}

# Free blocks and their size.
ask_free() {
  nearest_folder "$1"
  answer=$(stat -f -c '%a %S' "$folder/")
}

# Its kind, its options and its mount point. Of several on one point, the last is on top.
ask_mount() {
  nearest_folder "$1"
  answer=$(findmnt -nr -o FSTYPE,VFS-OPTIONS,TARGET -T "$folder/")
  answer=${answer##*"
"}
}

ask_module() { whether has_module "$1"; }

# A feature that is built in may show only through what it provides.
has_module() {
  [ ! -d "/sys/module/$1" ] || return 0
  case $1 in
    br_netfilter) [ ! -d /proc/sys/net/bridge ] || return 0 ;;
    overlay) ! grep -qw overlay /proc/filesystems || return 0 ;;
  esac
  modules=/lib/modules/$(uname -r)
  grep -q "/$(echo "$1" | tr _ .)\.ko" "$modules/modules.dep" "$modules/modules.builtin"
}

# A new disk comes with an empty `lost+found`.
ask_leftover() {
  if [ -d "$1" ]; then set -- "$1"/*; fi
  if [ $# = 1 ] && [ "${1##*/}" = lost+found ] && [ -d "$1" ]; then set -- "$1"/*; fi
  whether test -e "$1"
}

# The package database answers several times sooner than the runtime itself.
ask_runtime() {
  case $(command -v "$1") in
    '') answer=absent ;;
    /usr/bin/* | /bin/*) answer=$(dpkg-query -W -f "\${db:Status-Abbrev}\${Version}" "$1") ;;
  esac
  case $answer in
    absent | 'ii '*) ;;
    *) answer=$("$1" --version) ;;
  esac
}

ask_selinux() { whether grep -qx 1 /sys/fs/selinux/enforce; }

ask_resolver() { answer=$(pod_resolv_conf) || answer=none; }

is_the_users() { [ -e "$1" ] && ! grep -q '^# Written by ooinstall' "$1"; } # FILE

# "used" or "idle", then the names of what it serves.
ask_haproxy() {
  config=/etc/haproxy/haproxy.cfg
  [ ! -e $config ] || [ -r $config ] || return 0
  answer=idle
  is_the_users $config || return 0
  if systemctl -q is-active haproxy || systemctl -q is-enabled haproxy || pidof haproxy >/dev/null; then answer=used; fi
  answer=$answer$(awk '$1 == "frontend" || $1 == "listen" {printf " %s", $2}' $config)
}

# "keys", then each key whose value is neither containerd's default nor a package's, nor one that we set too.
# The values stay on the host, since some are passwords.
ask_containerd() {
  config=/etc/containerd/config.toml
  [ ! -e $config ] || [ -r $config ] || return 0
  answer=keys
  is_the_users $config || return 0
  # containerd is slow to start, and a package's own config needs no look at its defaults.
  [ -z "$(unusual_keys </dev/null)" ] || answer=$answer$(containerd config default | unusual_keys)
}

unusual_keys() { # of $config; the defaults are on stdin
  awk -F= '
    BEGIN {
      split("disabled_plugins=[cri] path=/var/lib/containerd/opt config_path=/etc/containerd/certs.d bin_dir=/usr/lib/cni " \
        "bin_dir=/usr/libexec/cni/ conf_dir=/etc/cni/net.d runtime_type=io.containerd.runc.v2", known, " ")
      for (at in known) usual[known[at]]
    }
    {gsub(/[ \t\r"\047]/, ""); sub(/#.*/, "")}
    !is_theirs {usual[$0]; next}
    NF < 2 || $0 in usual || $2 == "" || $2 == "[]" {next}
    {key = $1; sub(/.*\./, "", key)}
    key !~ /^(version|SystemdCgroup|sandbox|sandbox_image)$/ && !seen[key]++ {printf " %s", key}' - is_theirs=1 "$config"
}
