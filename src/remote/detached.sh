# shellcheck shell=sh
# Runs the bash script on its input, in a session of its own. That prints to files and never to the connection, whose
# loss would end it at its next word. The files have no names, and /run is in memory: the output may hold secrets.
folder=$(mktemp -d /run/ooinstall-output.XXXXXX) || exit
# shellcheck disable=SC2094 # each is read only once it is written
exec 3>"$folder/output" 4<"$folder/output" 5>"$folder/errors" 6<"$folder/errors"
rm -r "$folder"
# shellcheck disable=SC2016 # read in one piece: from a pipe, bash would take it a byte at a time
setsid -w bash -c 'eval "$(cat)"' >&3 2>&5 3>&- 4<&- 5>&- 6<&-
status=$?
cat <&4
cat <&6 >&2
exit $status
