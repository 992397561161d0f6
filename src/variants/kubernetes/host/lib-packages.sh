# shellcheck shell=bash disable=SC2034
# The distribution's packages, and the archives that stand in for them.
export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
APT=(apt-get -qy -o DPkg::Lock::Timeout=300 -o Dpkg::Options::=--force-confold --no-install-recommends --no-remove)
# Verified archives wait here until they are installed.
ARCHIVES=$STATE/downloads/archives
LISTS_UPDATED=/run/ooinstall-lists-updated

debian_like() { grep -qE '^ID(_LIKE)?=.*(debian|ubuntu)' /etc/os-release; }

# Like `logged`, but waits for cloud-init or unattended-upgrades. apt itself waits for only one of its locks.
when_unlocked() { # COMMAND...
  local deadline=$((SECONDS + 300))
  until logged "$@" 2>"$TMP/errors"; do
    if ((SECONDS >= deadline)) || ! grep -qE 'Could not get lock|locked by another process' "$TMP/log"; then
      cat "$TMP/errors" >&2
      return 1
    fi
    sleep 2
  done
}

# What it says is kept for later: a broken source may be one that we do not need.
update_package_lists() {
  when_unlocked proxied "${APT[@]}" update 2>/dev/null || true
  grep -E '^(E|W|Err):' "$TMP/log" >"$TMP/update-errors" || touch $LISTS_UPDATED
}

has_fresh_lists() { [[ -f $LISTS_UPDATED && -n $(find $LISTS_UPDATED -mmin -10) ]]; }
can_install() { logged "${APT[@]}" --simulate install "$@"; } # PACKAGE...

# Prints those that a node needs and lacks, but for containerd and the CNI plugins.
missing_packages() {
  have iptables || echo iptables
  have curl || echo curl
  have ip || echo iproute2
  have modprobe || echo kmod
  have sysctl || echo procps
  if debian_like && [[ ! -f /etc/ssl/certs/ca-certificates.crt ]]; then echo ca-certificates; fi
}

# Into apt's cache; nothing is installed.
prefetch_packages() { # RUNTIME-COMES-FROM-ARCHIVES
  local packages
  debian_like || return 0
  mapfile -t packages < <(missing_packages)
  $1 || have containerd || packages+=(containerd)
  if ! $1 && lacks_cni_plugins "$NETWORK"; then packages+=(containernetworking-plugins); fi
  if $HAS_LOCAL_BALANCER && ! have haproxy; then packages+=(haproxy); fi
  ((${#packages[@]})) || return 0
  has_fresh_lists || update_package_lists
  proxied "${APT[@]}" --download-only install "${packages[@]}" >/dev/null 2>&1 || true
}

install_packages() { # PACKAGE...
  local package
  if [[ -f $STATE/installing ]]; then
    # shellcheck disable=SC2046
    set -- "$@" $(<"$STATE/installing")
    when_unlocked dpkg --force-confold --configure -a
  fi
  (($#)) || return 0
  debian_like || die "this distribution is not Debian or Ubuntu, so install these yourself: $*"
  if ! has_fresh_lists || ! can_install "$@" 2>/dev/null; then
    update_package_lists
    can_install "$@" || die "$(<"$TMP/update-errors")"
  fi
  # A version in brackets marks an upgrade of a package that was already here.
  while read -r package; do note package "$package"; done < <(awk '$1 == "Inst" && $3 !~ /^\[/ {print $2}' "$TMP/log")
  mkdir -p "$STATE"
  echo "$*" >"$STATE/installing"
  when_unlocked proxied "${APT[@]}" install "$@"
  rm "$STATE/installing"
  changed "installed $*"
}

# Call before installing the package that owns PATH, whose purge would take the user's file with it.
protect() { # PATH
  if [[ ! -f $1 ]] || is_claimed "$1"; then return; fi
  claim "$1"
  note protected "$1"
}

is_at_least() { [[ -n $1 ]] && printf '%s\n' "$2" "$1" | sort -CV; } # VERSION OLDEST

offered_version() { apt-cache policy "$1" | sed -n 's/^ *Candidate: \([0-9]*:\)\?\([0-9].*\)/\2/p'; } # PACKAGE

cni_plugin() { # NAME: prints the path of the host's copy
  local dir
  for dir in /usr/lib/cni /usr/libexec/cni /opt/cni/bin; do
    [[ ! -x $dir/$1 ]] || { echo "$dir/$1"; return; }
  done
  return 1
}

# Add-ons expect the stock plugins too, so they are installed wherever a package makes that easy.
lacks_cni_plugins() { # NETWORK
  { [[ $1 == vxlan || $1 == bridge || $1 == flannel ]] || debian_like; } && ! cni_plugin bridge >/dev/null
}

unpack() { # ARCHIVE: into $ARCHIVES/unpacked
  rm -rf "$ARCHIVES/unpacked"
  mkdir "$ARCHIVES/unpacked"
  tar -C "$ARCHIVES/unpacked" --no-same-owner -xzf "$1"
}
