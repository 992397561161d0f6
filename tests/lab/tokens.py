"""Gives out tokens that docker-registry takes, to those who know the password.

usage: tokens.py ADDRESS PORT FOLDER, with `server.pem`, `server.key` and `password` in the folder. On any other path it
asks for a login, as a stranger's registry might, and notes what it is sent in `overheard`.
"""

import base64
import json
import ssl
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

FOLDER = Path(sys.argv[3])


def encoded(data: bytes) -> bytes:
    return base64.urlsafe_b64encode(data).rstrip(b"=")


def token(scopes: list[str]) -> str:
    certificate = base64.b64encode(ssl.PEM_cert_to_DER_cert((FOLDER / "server.pem").read_text())).decode()
    head = {"typ": "JWT", "alg": "RS256", "x5c": [certificate]}
    access = [{"type": "repository", "name": scope.split(":")[1], "actions": ["pull"]} for scope in scopes]
    claims = {"iss": "lab", "aud": "lab", "sub": "puller", "exp": int(time.time()) + 300, "access": access}
    signed = b".".join(encoded(json.dumps(part).encode()) for part in (head, claims))
    signature = subprocess.check_output(["openssl", "dgst", "-sha256", "-sign", FOLDER / "server.key"], input=signed)
    return (signed + b"." + encoded(signature)).decode()


class Handler(BaseHTTPRequestHandler):
    def reply(self, status: int, body: str = "") -> None:
        self.send_response(status)
        self.send_header("WWW-Authenticate", 'Basic realm="lab"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self) -> None:
        url, sent = urlsplit(self.path), self.headers.get("Authorization", "nothing")
        login = base64.b64encode(b"puller:" + (FOLDER / "password").read_bytes()).decode()
        if url.path != "/token":
            with (FOLDER / "overheard").open("a") as notes:
                print(sent, file=notes)
            self.reply(401)
        elif sent == f"Basic {login}":
            self.reply(200, json.dumps({"token": token(parse_qs(url.query).get("scope", []))}))
        else:
            self.reply(401)

    do_HEAD = do_GET

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.reply(405)


server = ThreadingHTTPServer((sys.argv[1], int(sys.argv[2])), Handler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(FOLDER / "server.pem", FOLDER / "server.key")
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
