# shellcheck shell=bash
# On the lead: prints the cluster's recorded kubeadm settings.
API=$LEAD_API
retry 60 recorded_config
