# shellcheck shell=bash
# download.py, which is in DOWNLOADER.
download() { # URL CHECKSUM-URL PATH...
  local python
  python=$(command -v python3 || find_python)
  proxied "$python" -I -c "$DOWNLOADER" "$@"
}
