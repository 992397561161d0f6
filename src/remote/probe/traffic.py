"""Sends test traffic from the network namespace that it runs in, under Python 2.7 or 3.

A question is a line, "TAG NAME ARGUMENT...", and its answer is "TAG TEXT". The program ends with its input.
"""

# Python 2.7 has no f-strings, and whatever goes wrong must become an answer.
# ruff: noqa: UP031, BLE001

import errno
import os
import select
import socket
import struct
import sys
import time

IDLE_SECONDS = 900  # in case the connection dies unnoticed
TRIES = 3
SMALL = 100  # bytes of a packet that any path takes
REJECTIONS = (errno.ECONNREFUSED, errno.EHOSTUNREACH, errno.ENETUNREACH, errno.EACCES, errno.EPERM)
A, PTR, AAAA = 1, 12, 28

listeners = []  # type: list[socket.socket]


def family_of(address):
    # type: (str) -> socket.AddressFamily
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def failure(error):
    # type: (socket.error) -> str
    if error.errno in REJECTIONS:
        return "rejected"
    if isinstance(error, socket.timeout):
        return "lost"
    raise error


def listen(address, port):
    # type: (str, str) -> str
    """The kernel completes the handshakes, so nothing need be accepted."""
    listener = socket.socket(family_of(address))
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    listener.bind((address, int(port)))
    listener.listen(64)
    listeners.append(listener)
    return "passed"


def connect(address, port):
    # type: (str, str) -> str
    """Tries again on a new connection, since a Service may lead to a master that is down."""
    outcome = "lost"
    for _ in range(TRIES):
        caller = socket.socket(family_of(address))
        caller.settimeout(1.5)
        try:
            caller.connect((address, int(port)))
            return "passed"
        except socket.error as error:  # noqa: UP024
            outcome = failure(error)
        finally:
            caller.close()
    return outcome


def checksum(data):
    # type: (bytes) -> int
    total = sum(struct.unpack("!%dH" % ((len(data) + 1) // 2), data + b"\0" * (len(data) % 2)))
    while total >> 16:
        total = (total & 0xFFFF) + (total >> 16)
    return int(~total & 0xFFFF)


def echo_once(address, size, seconds):
    # type: (str, int, float) -> tuple[bool, int]
    """Whether an unfragmented echo came back, and its size. Size 0 stands for all that the route allows."""
    if ":" in address:
        icmp, request, reply, header, level, discover, mtu = 58, 128, 129, 40, 41, 23, 24
    else:
        icmp, request, reply, header, level, discover, mtu = 1, 8, 0, 20, 0, 10, 14
    sender = socket.socket(family_of(address), socket.SOCK_RAW, icmp)
    try:
        sender.setsockopt(level, discover, 2)  # never fragment
        sender.connect((address, 0))
        size = size or min(sender.getsockopt(level, mtu), 65000)
        mark = os.urandom(12)
        body = mark.ljust(size - header - 4, b"x")
        sender.send(struct.pack("!BBH", request, 0, checksum(struct.pack("!BBH", request, 0, 0) + body)) + body)
        deadline = time.time() + seconds
        while select.select([sender], [], [], max(deadline - time.time(), 0))[0]:
            packet = sender.recv(65536)
            at = packet.find(mark)
            if at >= 4 and bytearray(packet)[at - 4] == reply:
                return True, size
    except socket.error as error:  # noqa: UP024
        # A router that names a smaller size teaches it to the next try, as it would to a workload.
        if error.errno != errno.EMSGSIZE:
            failure(error)
    finally:
        sender.close()
    return False, size


def echoes(address, size, seconds=1.0):
    # type: (str, int, float) -> bool
    return any(echo_once(address, size, seconds)[0] for _ in range(TRIES))


def echo(address, outer):
    # type: (str, str) -> str
    if echoes(address, SMALL):
        return "passed"
    return "lost" if echoes(outer, SMALL) else "no-echoes"


def full_size(address):
    # type: (str) -> str
    if not echoes(address, SMALL):
        return "no-echoes"
    if echoes(address, 0):
        return "passed"
    has_passed, wanted = echo_once(address, 0, 1)
    if has_passed:
        return "passed"
    largest, too_large = SMALL, wanted
    while too_large - largest > 1:
        middle = (largest + too_large) // 2
        if echoes(address, middle, 0.3):
            largest = middle
        else:
            too_large = middle
    return "too-large %d %d" % (largest, wanted)


def look_up(server, name, kind, expected):
    # type: (str, str, int, bytes) -> str
    labels = b"".join(struct.pack("B", len(label)) + label.encode() for label in name.rstrip(".").split("."))
    query = struct.pack("!6H", 79, 0x0100, 1, 0, 0, 0) + labels + struct.pack("!BHH", 0, kind, 1)
    outcome = "lost"
    for _ in range(TRIES):
        asker = socket.socket(family_of(server), socket.SOCK_DGRAM)
        asker.settimeout(1.5)
        try:
            asker.connect((server, 53))
            asker.send(query)
            if expected in asker.recv(4096)[len(query) :]:
                return "passed"
            outcome = "wrong-answer"
        except socket.error as error:  # noqa: UP024
            outcome = failure(error)
        finally:
            asker.close()
    return outcome


def resolve(expected):
    # type: (str) -> str
    with open(os.environ["POD_RESOLV_CONF"]) as settings:
        lines = [line.split() for line in settings]
    servers = [words[1] for words in lines if words[:1] == ["nameserver"]]
    domains = [word for words in lines if words[:1] == ["search"] for word in words if word.startswith("svc.")]
    if not servers or not domains:
        return "wrong-answer"
    packed = socket.inet_pton(family_of(expected), expected)
    return look_up(servers[0], "kubernetes.default." + domains[0], AAAA if ":" in expected else A, packed)


def reverse(server, address):
    # type: (str, str) -> str
    packed = bytearray(socket.inet_pton(family_of(address), address))[::-1]
    if ":" in address:
        name = "".join("%x.%x." % (byte & 15, byte >> 4) for byte in packed) + "ip6.arpa"
    else:
        name = "".join("%d." % byte for byte in packed) + "in-addr.arpa"
    return look_up(server, name, PTR, b"\x0akubernetes\x07default")


def main():
    # type: () -> None
    while select.select([sys.stdin], [], [], IDLE_SECONDS)[0]:
        words = sys.stdin.readline().split()
        if not words:
            return
        try:
            text = globals()[words[1]](*words[2:])
        except Exception as error:
            text = "error %s" % error
        os.write(1, ("\n%s %s\n" % (words[0], text)).encode())


main()
