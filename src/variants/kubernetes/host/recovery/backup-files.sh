# shellcheck shell=sh
state=/var/lib/ooinstall
named_files
named_files $state/restore/manifests
sed -n 's/^shipped //p' $state/journal 2>/dev/null | small_files
# While a change is under way, its list of settings says nothing.
for list in settings shared-settings; do [ -d $state/undo/$list ] || echo /etc/ooinstall/$list; done
find $state/restore/manifests $state/undo/settings/old -type f ! -name '.*' 2>/dev/null | small_files
find -L /etc/kubernetes/pki /etc/kubernetes/manifests -type f -size -2048k ! -name '.*'
