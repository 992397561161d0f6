# shellcheck shell=sh disable=SC2154
# Brings a host's firewall in line with the `rule` calls that follow, and then `finish`.
# The file `close` undoes our own rules, a line each, and is written before they are. `uninstall` runs it.
set -eu
state=/var/lib/ooinstall
ours=$state/firewall
umask 077
mkdir -p $ours
grep -qsx 'opened firewall' $state/journal || echo 'opened firewall' >>$state/journal
rm -f $ours/digest
[ -f $ours/close ] || echo '# format 1' >$ours/close
echo '# format 1' >$ours/wanted
printf '%s\n' '# format 1' "$preamble" >$ours/open.new
zone=
eval "$preamble"

ufw_has() { # TRAFFIC
  [ -n "${listed-}" ] || listed=$(ufw show added | sed -E "s/^ufw (route )?[a-z]+ /\1/; s/ comment .*//")
  printf '%s\n' "$listed" | grep -qxF -- "$1"
}

rule() { # TEST OPEN CLOSE
  close="${zone:+zone=$zone; }$3"
  printf '%s\n' "$close" >>$ours/wanted
  printf '%s\n' "$1 2>/dev/null || $2" >>$ours/open.new
  ! eval "$1" 2>/dev/null || return 0
  grep -qxF -- "$close" $ours/close || printf '%s\n' "$close" >>$ours/close
  eval "$2" >/dev/null || exit
}

keep() { # TEST OPEN CLOSE
  if grep -qxF -- "${zone:+zone=$zone; }$3" $ours/close; then rule "$@"; fi
}

# Plain rules do not outlive a reboot, and saving them all would save kube-proxy's too.
keep_at_boot() {
  unit=/etc/systemd/system/ooinstall-firewall.service
  grep -qxF "created $unit" $state/journal || echo "created $unit" >>$state/journal
  mv $ours/open.new $ours/open
  loaders='netfilter-persistent.service iptables.service ip6tables.service nftables.service'
  cat >$unit <<E
[Unit]
Description=Firewall openings for Kubernetes
After=network.target $loaders
Before=kubelet.service
PartOf=$loaders
ReloadPropagatedFrom=$loaders

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh $ours/open
ExecReload=/bin/sh $ours/open

[Install]
WantedBy=multi-user.target
E
  chmod 644 $unit
  systemctl -q enable --now ooinstall-firewall.service
}

finish() { # FIREWALL DIGEST
  grep -vxFf $ours/wanted $ours/close | sh >/dev/null 2>&1 || true
  grep -xFf $ours/wanted $ours/close >$ours/close.new
  mv $ours/close.new $ours/close
  if [ "$1" = iptables ]; then keep_at_boot; else rm -f $ours/open.new && : >$ours/open; fi
  rm $ours/wanted
  echo "$2" >$ours/digest
  sync -f $ours
}
