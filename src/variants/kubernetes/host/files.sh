# shellcheck shell=bash
# Puts the files on a host that is being installed. A member's change only with its other settings.
if is_member; then rm -rf "$STAGED"; else ship_files; fi
