# shellcheck shell=bash
# Puts the present data aside, and the staged data in its place.
find_data
[[ -d $STAGE/data/member ]] || die "$STAGE/data is missing"
(umask 077 && mkdir -p /var/backups/ooinstall)
# On the data's own disk, which takes no time and no room.
kept=/var/backups/ooinstall
[[ $(stat -c %d $kept) == "$(stat -c %d "$DATA")" ]] || kept=$DATA
aside=
[[ ! -d $DATA/member ]] || aside=$kept/before-restore-$(date -u +%Y%m%dT%H%M%SZ)
# What a later attempt puts aside is only this one's data.
[[ -f $RESTORING/former-data ]] || echo "${aside:+$aside/member/snap/db}" >"$RESTORING/former-data"
if [[ -n $aside ]]; then
  mkdir -m 700 "$aside"
  mv "$DATA/member" "$aside/"
fi
mv "$STAGE/data/member" "$DATA/"
chmod 700 "$DATA"
rm -rf "$STAGE"
sync -f "$DATA"
cat "$RESTORING/former-data"
find "$kept" -maxdepth 1 -name 'before-restore-*' | sort
