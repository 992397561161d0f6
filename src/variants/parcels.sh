# shellcheck shell=sh
give() { # NAME COMMAND...: whatever it prints, also if it fails
  parcel=$1
  shift
  printf 'parcel %s %s\n' "$("$@" </dev/null | base64 | tr -d '\n')" "$parcel"
}

give_files() { # those that exist of the paths on its input; fails if one cannot be read
  sort -u | while IFS= read -r path; do
    [ -f "$path" ] || continue
    cat "$path" >/dev/null || exit
    give "file $(stat -Lc %a "$path") $path" cat "$path"
  done
}
