# shellcheck shell=bash
# A proxy's URL may hold a password, so it lives in one file that only root can read.
install -d -m 700 "$STATE"
echo "$PROXY_ENV" >"$TMP/proxy.env"
cmp -s {"$TMP","$STATE"}/proxy.env || replace {"$TMP","$STATE"}/proxy.env 600
