#!/usr/bin/env python3
"""Times the commands that need no hosts, at 5,000 and 50,000 hosts. $OOINSTALL names the binary."""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

RUNS = 3
ROUNDS = int(os.environ.get("ROUNDS", "5"))
SIZES = (5_000, 50_000)
COMMANDS = {
    "validate": ["validate"],
    "summary": ["summary"],
    "inventory": ["inventory"],
    "config edit": ["-u", "scaleup", "added.example.com", "--gen-inventory", "--force"],
}


def write_config(path: Path, hosts: int, has_findings: bool) -> None:
    """Each host is written out with its four facts, and room is left for the one that an edit adds."""
    with path.open("w") as config:
        config.write("version: v2\nvariant: origin\nvariant_version: 3.9\ndeployment:\n  hosts:\n")
        for number in range(hosts - 1):
            tail = f"{number >> 8}.{number & 255}"
            config.write(
                f"    - connect_to: n{number}.example.com\n      ip: 10.1.{tail}\n      public_ip: 100.64.{tail}\n"
                f"      hostname: {'N' if has_findings else 'n'}{number}.int.example.com\n"
                f"      public_hostname: n{number}.example.com\n"
                f"      roles: [{'node' if number else 'master, node'}]\n"
            )


def measure(command: list[str]) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    started = time.perf_counter()
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


def best(config: Path, has_findings: bool, arguments: list[str]) -> list[tuple[float, float]]:
    """The fastest run of each size, with the sizes in turns: other work only ever adds time."""
    runs: dict[int, list[tuple[float, float]]] = {size: [] for size in SIZES}
    for _ in range(RUNS):
        for size in SIZES:
            write_config(config, size, has_findings)
            runs[size].append(measure([os.environ["OOINSTALL"], "-c", str(config), *arguments]))
    return [(min(run[0] for run in done), max(run[1] for run in done)) for done in runs.values()]


def race_ansible(config: Path, inventory: Path) -> None:
    """Writing and reading take turns, so that a slow moment of the machine falls on both."""
    write_config(config, SIZES[0], False)
    write = [os.environ["OOINSTALL"], "-c", str(config), "inventory"]
    measure([*write, "-o", str(inventory)])
    os.environ["LC_ALL"] = "C.UTF-8"
    read = ["ansible-inventory", "-i", str(inventory), "--list"]
    rounds = [(measure(write)[0], measure(read)[0]) for _ in range(ROUNDS)]
    writes, reads = zip(*rounds, strict=True)
    ratios = [theirs / ours for ours, theirs in rounds]
    print(f"\nThe inventory of {SIZES[0]:,} hosts: written in {median(writes) * 1000:.0f} ms, ", end="")
    print(f"read by Ansible in {median(reads):.2f} s")
    print(f"  ratio {median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        config, inventory = Path(folder, "installer.cfg.yml"), Path(folder, "generated")
        print("| Command | 5,000 hosts | 50,000 hosts | Ratio |\n|---|---|---|---|")
        for has_findings in (False, True):
            for name, arguments in COMMANDS.items():
                label = name + (", a finding on every host" if has_findings else "")
                small, large = best(config, has_findings, arguments)
                cells = (f"{seconds * 1000:,.0f} ms, {memory:.0f} MB" for seconds, memory in (small, large))
                print(f"| {label} | {' | '.join(cells)} | {large[0] / small[0]:.1f} |", flush=True)
        race_ansible(config, inventory)


if __name__ == "__main__":
    main()
