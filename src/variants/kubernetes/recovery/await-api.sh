# shellcheck shell=bash
# Waits until this master serves the restored data.
retry 300 answers etcd || die "etcd did not come up. Its last lines:"$'\n'"$(last_lines_of_pod etcd)"
retry 300 answers kube-apiserver || die "the API server did not come up. Its last lines:"$'\n'"$(last_lines_of_pod kube-apiserver)"
