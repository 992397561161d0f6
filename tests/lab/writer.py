"""A client that makes a ConfigMap five times a second, each over a new connection.

usage: writer.py ADDRESS:PORT PREFIX CA-IN-BASE64

The first line of its input is a token, and the second ends it. It prints "TIME ok NAME" or "TIME failed WHY".
"""

import base64
import http.client
import json
import select
import ssl
import sys
import time

PATIENCE_SECONDS = 2


def write(server: str, trust: ssl.SSLContext, token: str, name: str) -> str:
    connection = http.client.HTTPSConnection(server, timeout=PATIENCE_SECONDS, context=trust)
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    body = json.dumps({"metadata": {"name": name}})
    try:
        connection.request("POST", "/api/v1/namespaces/writes/configmaps", body, headers)
        status = connection.getresponse().status
    except (OSError, http.client.HTTPException) as error:
        return f"failed {error}"
    finally:
        connection.close()
    return f"ok {name}" if status == http.client.CREATED else f"failed {status}"


def main() -> None:
    server, prefix, authority = sys.argv[1:]
    trust = ssl.create_default_context(cadata=base64.b64decode(authority).decode())
    token = sys.stdin.readline().strip()
    number = 0
    while not select.select([sys.stdin], [], [], 0.2)[0]:
        number += 1
        outcome = write(server, trust, token, f"{prefix}-{number}")
        print(f"{time.time():.2f} {outcome}", flush=True)


main()
