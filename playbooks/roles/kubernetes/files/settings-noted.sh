# shellcheck shell=bash
# On each master, once the lead has stored the settings in the cluster.
conclude shared-settings
