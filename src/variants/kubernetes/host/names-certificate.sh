# shellcheck shell=bash
# Reissues the API server's certificate if it lacks one of NAMES.
serves_names 2>/dev/null || reissue_certificate
