# shellcheck shell=bash
# Times ooinstall beside other ways to do the same work. `scripts/bench` runs these; docs/performance.md has the method.
export LAB_PREFIX=${LAB_PREFIX:-oobench} LC_ALL=C
BENCH=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
# shellcheck source=tests/lab/scenarios/lib.sh
. "$BENCH/../scenarios/lib.sh"
# shellcheck source=tests/lab/bench/by-hand.sh
. "$BENCH/by-hand.sh"
ROUNDS=${ROUNDS:-5} SAMPLES_A_SECOND=199
command -v perf >/dev/null || fail "the profiles need perf; on Debian: apt install linux-perf"

# The seconds for which the machine's cores have worked, the lab's hosts included.
busy_seconds() { awk -v hz="$(getconf CLK_TCK)" '$1 == "cpu" {printf "%.2f", ($2 + $3 + $4 + $7 + $8) / hz}' /proc/stat; }

# clock NAME COMMAND...: adds its seconds to the series NAME, and the cores' to NAME.busy. NAME.programs gets a line
# for each time that a core was seen to run a program.
clock() {
  local busy started sampler
  sync
  coproc perf record -q -a -B --synth task -e cpu-clock -F $SAMPLES_A_SECOND -o "$WORK/samples" -- sh -c 'echo; read -r _'
  sampler=$!
  read -r _ <&"${COPROC[0]}"
  busy=$(busy_seconds) started=$EPOCHREALTIME
  "${@:2}" </dev/null >&2
  awk "BEGIN {print $EPOCHREALTIME - $started}" >>"$WORK/series.$1"
  awk "BEGIN {print $(busy_seconds) - $busy}" >>"$WORK/series.$1.busy"
  echo >&"${COPROC[1]}"
  wait $sampler
  perf script -i "$WORK/samples" -F comm | awk '$1 != "swapper" {print $1}' >>"$WORK/series.$1.programs"
}

# The programs whose CPU seconds in a mean round differ most between the sides.
programs() {
  echo "  CPU seconds by program: by hand, ours"
  awk -v each="$((SAMPLES_A_SECOND * ROUNDS))" 'NR == FNR {theirs[$1]++; all[$1]; next} {ours[$1]++; all[$1]}
    END {for (name in all) print (ours[name] - theirs[name]) ^ 2, name, theirs[name] / each, ours[name] / each}' \
    "$WORK"/series.{by_hand,ours}.programs | sort -gr | awk 'NR <= 14 {printf "  %18s %7.2f %7.2f\n", $2, $3, $4}'
}

# The median of the numbers on stdin, and their range.
spread() {
  sort -g | awk '{n[NR] = $1} END {printf "%.2f (%.2f to %.2f)", (n[int((NR + 1) / 2)] + n[int(NR / 2) + 1]) / 2, n[1], n[NR]}'
}
median() { spread <"$WORK/series.$1"; } # NAME
ratio() { paste "$WORK/series.$1" "$WORK/series.$2" | awk '{print $1 / $2}' | spread; } # NAME NAME, round by round

# race LABEL PREPARE BY-HAND OURS: three functions. PREPARE is not timed, and is told `by_hand` or `ours`.
race() {
  local round side sides
  local -A work=([by_hand]=$3 [ours]=$4)
  rm -f "$WORK"/series.*
  for ((round = 0; round < ROUNDS; round++)); do
    if ((round % 2)); then sides=(ours by_hand); else sides=(by_hand ours); fi
    for side in "${sides[@]}"; do
      "$2" "$side" >&2
      clock "$side" "${work[$side]}"
    done
  done
  printf '%s\n  ratio %s\n' "$1" "$(ratio ours by_hand)"
  for side in by_hand ours; do echo "  $side: $(median $side) s, with $(median $side.busy) s of CPU"; done
  programs
}

no_hosts() {
  local host
  for host in "$LAB/run/$LAB_PREFIX"/hosts/*/; do [[ ! -d $host ]] || lab rm "$(basename "$host")"; done
}

# fresh HOST...: blank hosts, and nothing remembered of the last ones.
fresh() {
  no_hosts
  rm -rf "$WORK"/{.ooinstall,hosts}
  boot "$@"
}

# From now on, SSH from the control machine has a round trip of 100 ms. Hosts reach each other and the mirror as before.
move_far_away() {
  lab switch ip -b - <<T
tuntap add far mode tun
link set far up txqueuelen 10000
route add default dev far src $MIRROR table 100
rule add iif lo ipproto tcp dport 22 table 100
T
  lab switch sysctl -qw net.ipv4.conf.{all,far}.{accept_local=1,rp_filter=0} net.ipv4.conf.br0.rp_filter=0
  lab switch python3 "$BENCH/delay.py" far 0.1 </dev/null &
  # It ends when its interface goes.
  trap 'lab switch ip link del far; lab down; rm -rf "$WORK"' EXIT
}

# profiled ARGUMENT...: like `oo`, and notes when each line came.
profiled() {
  local line
  lab ctl "$OOINSTALL" -u -c "$CONFIG" "$@" 2>&1 |
    while IFS= read -r line; do echo "$EPOCHREALTIME $line"; done >"$OUT" || fail "ooinstall $* failed:"$'\n'"$(<"$OUT")"
}

# Where the last profiled run spent its time: each wait of half a second or more, by the line before it.
profile() {
  echo "  the last run, in order:"
  awk '{now = $1; sub(/^[^ ]* *(\[[^]]*\] )?/, "")}
    NR > 1 && now - began >= 0.5 {printf "  %7.1f s  %s\n", now - began, substr(line, 1, 90)}
    {began = now} NF {line = $0}' "$OUT"
}
