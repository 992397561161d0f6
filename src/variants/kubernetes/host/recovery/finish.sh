# shellcheck shell=bash
# The restore needs nothing more of this master.
rm -rf "$RESTORING"
sync "$STATE"
