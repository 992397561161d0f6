"""Stops this control-plane host once the others have gone on without it.

Hosts that a restore left out still have the cluster's keys and its former data. Together they would serve a second
cluster, and take the virtual address. So each host keeps asking the members that it last had. With a reason as its
argument, it stops the host at once. Python 3.6 must be able to run it.
"""

import base64
import http.client
import json
import os
import socket
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

STATE = Path("/var/lib/ooinstall")
# Lines of KEY=VALUE, which a restore and ooinstall's survey use too.
NOTE = STATE / "etcd-cluster"
# While it exists, systemd starts neither the kubelet nor keepalived.
LEFT_OUT = STATE / "left-out"
PKI = "/etc/kubernetes/pki/etcd"
OWN_ETCD = "https://127.0.0.1:2379"
# In etcd: when the data was last restored, in seconds since 1970.
RESTORED_KEY = base64.b64encode(b"/ooinstall/restored").decode()
CTR = ["ctr", "-n", "k8s.io"]
NO_ANSWER = (OSError, http.client.HTTPException, ValueError, KeyError)


class Note(NamedTuple):
    """What this host last knew. A restore leaves only `restored`."""

    restored: int
    cluster: str
    member: str
    peer_url: str
    others: "list[str]"


def read_note() -> Note:
    lines = NOTE.read_text().splitlines() if NOTE.exists() else []
    fields = dict(line.split("=", 1) for line in lines if "=" in line)
    restored = fields.get("restored", "")
    return Note(
        restored=int(restored) if restored.isdigit() else 0,
        cluster=fields.get("cluster", ""),
        member=fields.get("member", ""),
        peer_url=fields.get("peer_url", ""),
        others=fields.get("others", "").split(),
    )


def write(path: Path, text: str) -> None:
    new = path.with_suffix(".new")
    with new.open("w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    new.replace(path)


def write_note(note: Note) -> None:
    fields = {"format": 1, **note._asdict(), "others": " ".join(note.others)}
    write(NOTE, "".join(f"{key}={value}\n" for key, value in fields.items()))


def call(url: str, method: str, request: "dict[str, object]") -> Any:
    """Only a server that this cluster's etcd authority has certified is believed."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(f"{PKI}/ca.crt")
    context.load_cert_chain(f"{PKI}/healthcheck-client.crt", f"{PKI}/healthcheck-client.key")
    connection = http.client.HTTPSConnection(urlsplit(url).netloc, timeout=2, context=context)
    try:
        connection.request("POST", f"/v3/{method}", json.dumps(request))
        response = connection.getresponse()
        if response.status != http.HTTPStatus.OK:
            raise ValueError(response.status)
        return json.loads(response.read())
    finally:
        connection.close()


def cluster_at(url: str) -> "tuple[str, int]":
    """Its id, and when it was restored."""
    answer = call(url, "kv/range", {"key": RESTORED_KEY, "serializable": True})
    restored = max((int(base64.b64decode(found["value"])) for found in answer.get("kvs", [])), default=0)
    return answer["header"]["cluster_id"], restored


def learn() -> bool:
    """Brings the note up to date, and tells etcd of a restore. Returns whether this host's etcd answers."""
    note = read_note()
    try:
        cluster, restored = cluster_at(OWN_ETCD)
        listed = call(OWN_ETCD, "cluster/member/list", {})
        members = {member["ID"]: member for member in listed["members"]}
        own = members.pop(listed["header"]["member_id"])
        others = sorted(url for member in members.values() for url in member.get("clientURLs", []))
        present = Note(max(restored, note.restored), cluster, own["ID"], own["peerURLs"][0], others)
        if present != note:
            write_note(present)
        if restored < note.restored:
            value = base64.b64encode(str(note.restored).encode()).decode()
            call(OWN_ETCD, "kv/put", {"key": RESTORED_KEY, "value": value})
    except NO_ANSWER:
        return False
    return True


def reason_from(url: str, note: Note, may_be_removed: bool) -> str:
    """Why this host is left out, by that member's word; empty if it is not, or there is no telling."""
    try:
        cluster, restored = cluster_at(url)
        if cluster != note.cluster:
            return f"the cluster was restored without this host, says {url}" if restored > note.restored else ""
        if not may_be_removed:
            return ""
        # Only a list that a quorum confirms can show that a member is missing.
        members = call(url, "cluster/member/list", {"linearizable": True})["members"]
        if any(member["ID"] == note.member or note.peer_url in member["peerURLs"] for member in members):
            return ""
    except NO_ANSWER:
        return ""
    return f"this host was removed from the cluster, says {url}"


def find_reason(may_be_removed: bool) -> str:
    note = read_note()
    with ThreadPoolExecutor() as pool:
        return max(pool.map(lambda url: reason_from(url, note, may_be_removed), note.others), default="")


def stop_host() -> None:
    """Its data stays as it is."""
    for unit in ["ooinstall-virtual-ip.service", "kubelet.service"]:
        subprocess.run(["systemctl", "stop", unit], stderr=subprocess.DEVNULL, check=False)
    if subprocess.run(["systemctl", "-q", "is-active", "containerd.service"], check=False).returncode != 0:
        return
    # One that the kubelet had just asked for may start after the first round.
    for _ in range(3):
        for container in running_containers():
            # With --all, it misses a process that systemd has moved to another cgroup.
            kill = [*CTR, "tasks", "kill", "--signal", "SIGKILL", container]
            subprocess.run(kill, stderr=subprocess.DEVNULL, check=False)
        time.sleep(1)


def running_containers() -> "list[str]":
    """Only those of pods."""
    of_pods = subprocess.check_output([*CTR, "containers", "ls", "-q", 'labels."io.kubernetes.pod.name"']).decode()
    tasks = subprocess.check_output([*CTR, "tasks", "ls"]).decode().splitlines()
    return [task.split()[0] for task in tasks if "RUNNING" in task and task.split()[0] in of_pods]


def let_boot_go_on() -> None:
    address = os.environ.pop("NOTIFY_SOCKET", "")
    if address:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.sendto(b"READY=1", address.replace("@", "\0", 1))


def watch() -> None:
    # A member that is removed while its host runs is left to whoever removes it.
    has_run = False
    while True:
        has_run |= learn()
        reason = "" if LEFT_OUT.exists() else find_reason(may_be_removed=not has_run)
        if reason:
            write(LEFT_OUT, f"{reason}\n")
        let_boot_go_on()
        if reason:
            print(f"Stopping the kubelet and every pod: {reason}", flush=True)
            stop_host()
        time.sleep(5)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        write(LEFT_OUT, f"{sys.argv[1]}\n")
        stop_host()
    else:
        watch()
