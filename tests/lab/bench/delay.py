"""Hands each packet of a TUN interface back to the kernel after a delay, as netem would on a kernel that has it.

usage: delay.py INTERFACE SECONDS
"""

import collections
import contextlib
import fcntl
import os
import select
import struct
import sys
import time

TUNSETIFF = 0x400454CA
BARE_PACKETS = 0x1001  # IFF_TUN and IFF_NO_PI

interface, delay = sys.argv[1], float(sys.argv[2])
tun = os.open("/dev/net/tun", os.O_RDWR)
fcntl.ioctl(tun, TUNSETIFF, struct.pack("16sH", interface.encode(), BARE_PACKETS))
waiting = collections.deque()
with contextlib.suppress(OSError):  # the interface was deleted
    while True:
        patience = max(waiting[0][0] - time.monotonic(), 0) if waiting else None
        if select.select([tun], [], [], patience)[0]:
            packet = os.read(tun, 65536)
            waiting.append((time.monotonic() + delay, packet))
        while waiting and waiting[0][0] <= time.monotonic():
            os.write(tun, waiting.popleft()[1])
