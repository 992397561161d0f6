# shellcheck shell=bash
# Gives this master its fence. Nothing else restarts.
install_fence
