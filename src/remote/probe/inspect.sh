# shellcheck shell=sh
# The questions that need no Python. Each sets `answer`, or leaves it empty if it cannot tell.

ask() { # TAG QUESTION ARGUMENT...
  tag=$1 question=$2 answer=
  shift 2
  "ask_$question" "$@"
  printf '\n%s %s\n' "$tag" "$answer"
}

whether() { if "$@" >/dev/null; then answer=yes; else answer=no; fi; }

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

# Free blocks and their size, where the folder is or will be made.
ask_free() {
  folder=$1
  while [ ! -d "$folder/" ]; do folder=${folder%/*}; done
  answer=$(stat -f -c '%a %S' "$folder/")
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

ask_leftover() {
  if [ -d "$1" ]; then set -- "$1"/*; fi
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

# Sets `pythons` to those that are there, in the order that Ansible searches.
ask_python() { # [INTERPRETER]
  [ $# -gt 0 ] || set -- python3.14 python3.13 python3.12 python3.11 python3.10 python3.9 python3.8 \
    python3 /usr/libexec/platform-python python2.7 python
  pythons=
  for python; do
    ! command -v "$python" >/dev/null || pythons="$pythons $python"
  done
  whether test -n "$pythons"
}

# One that does not start, such as a version manager's stand-in, leaves the input to the next.
run_agent() { # SOURCE
  for python in $pythons; do
    ! "$python" -BES -c "$1" || break
  done
  exit
}
