"""A name server at the given address that knows every name under wild.test, and no other."""

import socket
import sys

server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
server.bind((sys.argv[1], 53))
while True:
    query, caller = server.recvfrom(512)
    question = query[12 : query.index(b"\0", 12) + 5]
    if question.endswith(b"\4wild\4test\0\0\1\0\1"):
        record = b"\xc0\x0c\0\1\0\1\0\0\0\1\0\4" + socket.inet_aton(sys.argv[1])
        server.sendto(query[:2] + b"\x81\x80\0\1\0\1\0\0\0\0" + question + record, caller)
    else:
        server.sendto(query[:2] + b"\x81\x83\0\1\0\0\0\0\0\0" + question, caller)
