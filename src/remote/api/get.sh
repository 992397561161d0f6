# shellcheck shell=sh disable=SC2154
# Prints the answer to each query, and then a line "@status CODE". curl fetches all the `paths` from `server` over
# one connection, in less time than the client takes to start. Where it cannot, the arguments are the client's commands.
has_one_certificate() { [ "$(grep -c -e '-data: ' "$kubeconfig")" = 3 ]; }
unpack() { sed -n "s/^ *$1-data: //p" "$kubeconfig" | base64 -d >"$HOME/$1"; }

ask_by_curl() {
  [ -n "$server" ] && has_one_certificate || return
  unpack certificate-authority && unpack client-certificate && unpack client-key || return
  set -f --
  # Every API server's certificate has this name, whatever address it is reached by.
  for path in $paths; do set -- "$@" "https://kubernetes$path"; done
  # For curl's own name, the server would indent its JSON.
  curl -q -gsS -A ooinstall --fail-early --connect-timeout 5 --max-time "$seconds" --connect-to "::$server" \
    --cacert "$HOME/certificate-authority" --cert "$HOME/client-certificate" --key "$HOME/client-key" \
    -w '\n@status %{http_code}\n' --stderr - "$@"
  case $? in
    0) ;;
    2 | 127) return 1 ;; # too old for an option, or absent
    *) echo @broken ;;
  esac
}

ask_by_client() {
  for command; do
    if eval "$command" 2>"$HOME/why"; then code=200; else code=000 && cat "$HOME/why"; fi
    printf '\n@status %s\n' $code
  done
}

{ ask_by_curl || ask_by_client "$@"; } | gzip -1 | base64
