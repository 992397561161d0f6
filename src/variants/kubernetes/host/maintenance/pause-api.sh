# shellcheck shell=bash
# Pauses this master's API server, whose clients wait meanwhile. Then etcd finishes what it has been sent.
pids=$(ctr -n k8s.io tasks ls | awk -v ids="$(containers_of kube-apiserver | xargs)" '$3 == "RUNNING" && index(ids, $1) {print $2}' | xargs)
[[ -n $pids ]] || exit 0

# systemd ends the pause, whatever becomes of this run, and before a balancer or keepalived gives the server up.
systemd-run --quiet --collect --unit ooinstall-api-pause --property "ExecStartPre=/bin/sh -c 'kill -STOP $pids'" \
  --property "ExecStopPost=/bin/sh -c 'kill -CONT $pids'" sleep 3

is_idle() { [[ $(etcd_metric etcd_server_proposals_pending) == 0 ]]; }
retry 1 is_idle || true
