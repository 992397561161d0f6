# shellcheck shell=bash
# On the lead: prints the cluster's recorded kubeadm settings.
on_lead
retry 60 recorded_config
