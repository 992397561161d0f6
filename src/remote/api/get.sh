# shellcheck shell=sh disable=SC2154
# Prints the answer to each request, and then a line "@status CODE". curl fetches all the `paths` from `server` over
# one connection, in less time than the client takes to start. Where it cannot, the arguments are the client's commands.
has_one_certificate() { [ "$(grep -c -e '-data: ' "$kubeconfig")" = 3 ]; }
unpack() { sed -n "s/^ *$1-data: //p" "$kubeconfig" | base64 -d >"$HOME/$1"; }

if [ -n "$server" ] && command -v curl >/dev/null && has_one_certificate &&
  unpack certificate-authority && unpack client-certificate && unpack client-key; then
  set -f --
  # Every API server's certificate has this name, whatever address it is reached by.
  for path in $paths; do set -- "$@" "https://kubernetes$path"; done
  curl -gsS --stderr - --fail-early --connect-timeout 5 --max-time 20 --connect-to "::$server" \
    --cacert "$HOME/certificate-authority" --cert "$HOME/client-certificate" --key "$HOME/client-key" \
    -w '\n@status %{http_code}\n' "$@"
else
  for command; do
    if eval "$command" 2>"$HOME/why"; then code=200; else code=000 && cat "$HOME/why"; fi
    printf '\n@status %s\n' $code
  done
fi | gzip -1 | base64
