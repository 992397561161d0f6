# shellcheck shell=bash
# What setup and setup-vm share. Each works in a folder of its own, with a Debian system in ./root.

die() { echo "${0##*/}: $*" >&2; exit 1; }

# step FUNCTION[:ARGUMENT] [INPUT..]: runs the function again only if it or its inputs changed.
step() {
  local call sum started=$SECONDS
  IFS=: read -ra call <<<"$1"
  sum=$({ declare -f "${call[0]}"; echo "${@:2}"; } | sha256sum)
  [[ $(cat "done/$1" 2>/dev/null) != "$sum" ]] || return 0
  rm -f "done/$1"
  "${call[@]}"
  echo "$sum" >"done/$1"
  echo "${0##*/}: $1 took $((SECONDS - started)) s"
}

need() { # PACKAGE...: on this machine
  local package missing=()
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  apt-get -qq update || true # one broken third-party source must not stop the install
  DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "${missing[@]}" >tools.log
}

# start_apt SUITE...: an apt with a state of its own, which sees ./root as the installed system.
start_apt() {
  local suite
  rm -rf apt
  mkdir -p apt/{none,lists/partial,cache/archives/partial}
  for suite; do
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(<"$LAB/debian-url") $suite main"
  done >apt/sources.list
  APT_OPTIONS=(-o "Dir::Etc::sourcelist=$PWD/apt/sources.list" -o "Dir::Etc::sourceparts=$PWD/apt/none"
    -o "Dir::Etc::preferencesparts=$PWD/apt/none" -o "Dir::State::lists=$PWD/apt/lists" -o "Dir::Cache=$PWD/apt/cache"
    -o "Dir::State::status=$PWD/root/var/lib/dpkg/status" -o APT::Sandbox::User=root -o "APT::Default-Release=$1")
  own_apt update
}

own_apt() { apt-get -qq "${APT_OPTIONS[@]}" "$@"; }

collect_packages() { # FOLDER PACKAGE...: with all that they need
  local deb name
  own_apt install --download-only --no-install-recommends "${@:2}"
  mkdir -p "$1"
  for deb in apt/cache/archives/*.deb; do
    name=${deb##*/}
    mv "$deb" "$1/${name//%/.}"
  done
}

# root, and deploy with sudo, take the lab's key. Each host brings its own identity.
admit_logins() {
  grep -q '^deploy:' root/etc/passwd || chroot root useradd -m -s /bin/bash -p '*' deploy
  install -m440 <(echo 'deploy ALL=(ALL) NOPASSWD: ALL') root/etc/sudoers.d/deploy
  install -D -m600 "$LAB/id.pub" root/root/.ssh/authorized_keys
  install -D -m600 "$LAB/id.pub" root/home/deploy/.ssh/authorized_keys
  chroot root chown -R deploy: /home/deploy
  rm -f root/etc/ssh/ssh_host_* root/var/lib/dbus/machine-id
  echo 'HostKey /etc/ssh/ssh_host_ed25519_key' >root/etc/ssh/sshd_config.d/lab.conf
}
