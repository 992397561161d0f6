"""Answers preflight's questions on a host, under Python 2.7 or 3.

A question is a line, "TAG NAME ARGUMENT...", and its answer is "TAG TEXT", with no text if it cannot
be told. The program ends with its input, and its ports close with it. It uses the bare `_socket`,
because importing `socket` and `threading` takes longer than all the rest.
"""

# Python 2.7 has no f-strings, and whatever goes wrong must become an answer.
# ruff: noqa: UP031, UP036, BLE001

import _socket
import errno
import os
import select
import sys
import time

if sys.version_info[0] >= 3:
    from _thread import start_new_thread
else:
    from thread import start_new_thread

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

IDLE_SECONDS = 900  # in case the connection dies unnoticed
CALL_SECONDS = 4
FETCH_SECONDS = 10
LOOKUP_SECONDS = 2
O_TMPFILE = 0o20000000 | os.O_DIRECTORY
PING = b"ooinstall preflight"
VRRP = 112
ARP = 0x0806
# The zeros stand where a real packet has its version and its router's id, so keepalived discards these.
VRRP_CALL = b"\0\0ooinstall-calls"
VRRP_REPLY = b"\0\0ooinstall-replies"

listeners = []  # type: list[_socket.socket]


def version():
    # type: () -> str
    return "%d.%d" % sys.version_info[:2]


def clock():
    # type: () -> str
    return "%d" % (time.time() * 1000)


def new_socket(family, name):
    # type: (int, str) -> tuple[_socket.socket, int]
    """A socket and the port for a name such as 6443/tcp."""
    port, protocol = name.split("/")
    kind = _socket.SOCK_DGRAM if protocol == "udp" else _socket.SOCK_STREAM
    return _socket.socket(family, kind), int(port)


def listen(name):
    # type: (str) -> str
    try:
        listener, port = new_socket(_socket.AF_INET6, name)
        listener.setsockopt(_socket.IPPROTO_IPV6, _socket.IPV6_V6ONLY, 0)
    except _socket.error:
        listener, port = new_socket(_socket.AF_INET, name)
    try:
        if name.endswith("tcp"):
            listener.setsockopt(_socket.SOL_SOCKET, _socket.SO_REUSEADDR, 1)
        listener.bind(("", port))
        if name.endswith("tcp"):
            listener.listen(1024)
    except _socket.error as error:
        return "taken" if error.errno == errno.EADDRINUSE else ""
    listener.setblocking(False)
    listeners.append(listener)
    return "free"


def serve(listener):
    # type: (_socket.socket) -> None
    try:
        if (
            listener.getsockopt(_socket.SOL_SOCKET, _socket.SO_TYPE)
            == _socket.SOCK_DGRAM
        ):
            message, sender = listener.recvfrom(64)
            if message == PING:
                listener.sendto(b"!", sender)
        elif sys.version_info[0] >= 3:
            os.close(listener._accept()[0])  # type: ignore[attr-defined]
        else:
            listener.accept()[0].close()
    except _socket.error:
        pass  # the caller has gone


def call(address, name):
    # type: (str, str) -> str
    caller, port = new_socket(
        _socket.AF_INET6 if ":" in address else _socket.AF_INET, name
    )
    try:
        if name.endswith("tcp"):
            caller.settimeout(CALL_SECONDS)
            caller.connect((address, port))
            return "answered"
        # Unconnected, because a host with several addresses may answer from another.
        caller.settimeout(1)
        for _ in range(CALL_SECONDS):
            try:
                caller.sendto(PING, (address, port))
                caller.recv(1)
                return "answered"
            except _socket.timeout:
                pass
        return "timed_out"
    except _socket.timeout:
        return "timed_out"
    except _socket.error as error:
        if error.errno == errno.ECONNREFUSED:
            return "refused"
        barred = (
            errno.EHOSTUNREACH,
            errno.ENETUNREACH,
            errno.EACCES,
            errno.EPERM,
            errno.EINVAL,
        )
        return "unreachable" if error.errno in barred else ""
    finally:
        caller.close()


def received(receiver, seconds):
    # type: (_socket.socket, float) -> list[bytes]
    packets = []
    deadline = time.time() + seconds
    while select.select([receiver], [], [], max(deadline - time.time(), 0))[0] and time.time() < deadline:
        packets.append(receiver.recv(256))
    return packets


def owners(address, interface):
    # type: (str, str) -> str
    """Asks by ARP who has the address, which sends that machine nothing else."""
    link = _socket.socket(_socket.AF_PACKET, _socket.SOCK_DGRAM)
    link.bind((interface, ARP))
    wanted = _socket.inet_aton(address)
    probe = b"\0\1\x08\0\6\4\0\1" + link.getsockname()[4] + b"\0" * 10 + wanted
    found = set()
    for _ in range(3):
        link.sendto(probe, (interface, ARP, 0, 0, b"\xff" * 6))
        for packet in received(link, 0.3):
            if packet[14:18] == wanted:
                found.add(":".join("%02x" % byte for byte in bytearray(packet[8:14])))
    link.close()
    return " ".join(["owners"] + sorted(found))


def hear_vrrp(masters):
    # type: (str) -> str
    listener = _socket.socket(_socket.AF_INET, _socket.SOCK_RAW, VRRP)
    start_new_thread(reply_to_vrrp, (listener, masters.encode().split(b",")))
    return "listening"


def reply_to_vrrp(listener, masters):
    # type: (_socket.socket, list[bytes]) -> None
    while True:
        packet = listener.recv(256)
        kind, _, caller = packet[20:].partition(b" ")
        if kind == VRRP_CALL and caller in masters:
            try:
                listener.sendto(VRRP_REPLY + packet[12:20], (caller.decode(), 0))
            except _socket.error:
                pass  # this host's firewall lets none out


def call_vrrp(address, source, own_address):
    # type: (str, str, str) -> str
    """Sends from `source`, which need not be this host's, as the holder of a virtual address does."""
    receiver = _socket.socket(_socket.AF_INET, _socket.SOCK_RAW, VRRP)
    sender = _socket.socket(_socket.AF_INET, _socket.SOCK_RAW, _socket.IPPROTO_RAW)
    ends = _socket.inet_aton(source) + _socket.inet_aton(address)
    # The kernel fills in the header's length and checksum.
    header = b"\x45" + b"\0" * 7 + bytes(bytearray([255, VRRP, 0, 0])) + ends
    try:
        for _ in range(CALL_SECONDS * 4):
            sender.sendto(header + VRRP_CALL + b" " + own_address.encode(), (address, 0))
            if any(packet[20:] == VRRP_REPLY + ends for packet in received(receiver, 0.25)):
                return "answered"
    except _socket.error as error:
        if error.errno != errno.EPERM:
            raise
    finally:
        receiver.close()
        sender.close()
    return "unanswered"


def addresses_of(name):
    # type: (str) -> list[str]
    try:
        found = _socket.getaddrinfo(name.encode(), None, 0, _socket.SOCK_STREAM)
    except _socket.gaierror:
        return []
    return [str(entry[4][0]) for entry in found]


def resolve(name):
    # type: (str) -> str
    return " ".join(addresses_of(name)) or "nothing"


def wildcards(kind, source):
    # type: (str, str) -> str
    """The search domains of a resolv.conf, given by its path or its text in hex, under which any name resolves."""
    import binascii

    text = binascii.unhexlify(source)
    if kind == "path":
        with open(text, "rb") as file:
            text = file.read()
    lines = [line.split() for line in text.decode("ascii", "ignore").splitlines() if line.split()]
    servers = [line[1] for line in lines if line[0] == "nameserver" and line[1:]]
    searches = [line[1:] for line in lines if line[0] in ("search", "domain")]
    domains = [domain.strip(".") for domain in (searches or [[]])[-1] if domain.strip(".")]
    label = "ooinstall-" + binascii.hexlify(os.urandom(6)).decode()
    return " ".join(["domains"] + [domain for domain in domains if is_known(label + "." + domain, servers[:3])])


def is_known(name, servers):
    # type: (str, list[str]) -> bool
    """Asks the servers as CoreDNS would, not the host's own resolver. It fails if none answers."""
    labels = b"".join(bytes(bytearray([len(label)])) + label.encode() for label in name.split("."))
    query = os.urandom(2) + b"\1\0\0\1\0\0\0\0\0\0" + labels + b"\0\0\1\0\1"
    for server in servers:
        caller = _socket.socket(_socket.AF_INET6 if ":" in server else _socket.AF_INET, _socket.SOCK_DGRAM)
        caller.settimeout(LOOKUP_SECONDS)
        try:
            caller.connect((server, 53))
            caller.send(query)
            reply = bytearray(caller.recv(4096))
        except _socket.error:
            continue
        finally:
            caller.close()
        # No error, and at least one record.
        return reply[3] & 15 == 0 and any(reply[6:8])
    raise LookupError(name)


def fsync(data):
    # type: (str) -> str
    """Writes as etcd's log does, to a file that never has a name."""
    folder = data
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder) or "/"
    log = os.open(folder, O_TMPFILE | os.O_WRONLY, 0o600)
    times = []  # type: list[float]
    while len(times) < 30 and sum(times) < 1:
        os.write(log, b"x" * 2300)
        started = time.time()
        os.fdatasync(log)
        times.append(time.time() - started)
    os.close(log)
    return "%d" % (sorted(times)[len(times) * 9 // 10] * 1e6)


def use_proxy(settings):
    # type: (tuple[str, ...]) -> None
    for setting in settings:
        name, value = setting.split("=", 1)
        os.environ[name] = value


def accepts_calls(url):
    # type: (str) -> bool
    scheme, rest = url.split("://", 1)
    server = rest.split("/")[0].split("@")[-1]
    if server.endswith("]") or ":" not in server:
        server += ":443" if scheme == "https" else ":80"
    host, port = server.rsplit(":", 1)
    return any(call(address, port + "/tcp") == "answered" for address in addresses_of(host.strip("[]"))[:1])


def reach_registry(url, encoded):
    # type: (str, str) -> str
    """Spares a host that need only connect the imports of `pull`, which take longer than all the rest."""
    has_proxy = "command -v containerd >/dev/null && systemctl show -p Environment containerd | grep -qi _proxy="
    has_settings = os.path.isdir("/etc/containerd/certs.d") or os.system(has_proxy) == 0
    if not has_settings and accepts_calls(url):
        return "ok"
    return str(globals()["pull"](encoded))


def download(url, effort, *settings):
    # type: (str, str, str) -> str
    use_proxy(settings)
    scheme = url.split("://", 1)[0]
    has_proxy = any(name.lower() == scheme + "_proxy" for name in os.environ)
    if effort == "connect" and scheme in ("http", "https") and not has_proxy and accepts_calls(url):
        return "ok"
    return fetch(url)


def fetch(url):
    # type: (str) -> str
    """The word ok and the file's first word, or what went wrong."""
    options = {}  # type: dict[str, Any]
    if sys.version_info >= (3, 13):
        import ssl

        # Its default refuses authorities that curl and apt accept.
        options["context"] = ssl.create_default_context()
        options["context"].verify_flags &= ~ssl.VERIFY_X509_STRICT
    if sys.version_info[0] >= 3:
        from urllib.request import urlopen
    else:
        from urllib2 import urlopen
    try:
        words = urlopen(url, timeout=FETCH_SECONDS, **options).read(64).decode("ascii", "ignore").split()
    except Exception as error:
        # An error's own text may quote the proxy's URL, password and all.
        if hasattr(error, "code"):
            return "HTTP status %d" % error.code
        cause = getattr(error, "reason", error)
        if isinstance(cause, _socket.timeout):
            return "timed out"
        if str(cause).startswith("Tunnel connection failed"):
            return "the proxy answered %s" % str(cause).split()[3]
        return getattr(cause, "strerror", None) or type(cause).__name__
    return " ".join(["ok"] + words[:1])


def answer(words):
    # type: (list[str]) -> None
    try:
        text = globals()[words[1]](*words[2:])
    except Exception:
        text = ""
    os.write(1, ("\n%s %s\n" % (words[0], text)).encode())


def main():
    # type: () -> None
    unread = b""
    while True:
        ready = select.select([sys.stdin] + listeners, [], [], IDLE_SECONDS)[0]
        for listener in listeners:
            if listener in ready:
                serve(listener)
        if ready and sys.stdin not in ready:
            continue
        more = os.read(0, 65536) if ready else b""
        if not more:
            os._exit(0)
        lines = (unread + more).split(b"\n")
        unread = lines.pop()
        for line in lines:
            words = str(line.decode()).split(" ")
            if words[1] in ("version", "clock", "listen"):
                answer(words)
            else:
                start_new_thread(answer, (words,))


main()
