# shellcheck shell=sh disable=SC2154
# SQLite's own backup is consistent while k3s writes; a copy of the file is not.
python3 -c '
import sqlite3, sys
copy = sqlite3.connect(sys.argv[2])
sqlite3.connect("file:" + sys.argv[1] + "?mode=ro", uri=True).backup(copy)
verdict = copy.execute("PRAGMA integrity_check").fetchone()[0]
copy.close()
sys.exit(None if verdict == "ok" else verdict)
' /var/lib/rancher/k3s/server/db/state.db "$snapshot"
