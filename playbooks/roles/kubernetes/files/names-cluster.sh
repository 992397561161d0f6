# shellcheck shell=bash
# On the lead: records the API's names, which a master that joins puts into its certificate.
on_lead
store_cluster_config
