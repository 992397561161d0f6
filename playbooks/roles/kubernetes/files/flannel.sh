# shellcheck shell=bash
# On the lead, after nodes have joined.
on_lead
admit_nodes_to_flannel
