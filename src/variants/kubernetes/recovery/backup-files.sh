# shellcheck shell=sh
named_files
find -L /etc/kubernetes/pki /etc/kubernetes/manifests -type f -size -2048k ! -name '.*'
