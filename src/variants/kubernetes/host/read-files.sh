# shellcheck shell=bash
# Gives those of PATHS that exist.
printf '%s\n' "${PATHS[@]}" | give_files
