# shellcheck shell=sh
# Puts questions to `ask_` functions, and then hands the session to a Python program.

ask() { # TAG QUESTION ARGUMENT...
  tag=$1 question=$2 answer=
  shift 2
  "ask_$question" "$@"
  printf '\n%s %s\n' "$tag" "$answer"
}

whether() { if "$@" >/dev/null; then answer=yes; else answer=no; fi; }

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
    # shellcheck disable=SC2086 # a command with its arguments, or nothing
    ! ${enter-} "$python" -BES -c "$1" || break
  done
  exit
}
