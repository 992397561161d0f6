"""Download files side by side, keeping only those whose SHA-256 is the published one.

Python does this because a host that has no curl must not get one before the checksums pass.
The arguments come in threes: a file's URL, the URL of its checksum, and where to put it.
"""

import hashlib
import http.client
import io
import os
import ssl
import sys
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

PAUSES = (0, 1, 3, 8)
TOO_MANY_REQUESTS = 429

# From Python 3.13 on, the default refuses authorities that curl and apt accept, such as one without `keyUsage`.
TLS = ssl.create_default_context()
TLS.verify_flags &= ~ssl.VERIFY_X509_STRICT


def receive(url: str, out: BinaryIO) -> str:
    """Copy what is at the URL, and return its SHA-256."""
    digest, size = hashlib.sha256(), 0
    with urllib.request.urlopen(url, timeout=30, context=TLS) as reply:
        for chunk in iter(lambda: reply.read(1 << 20), b""):
            digest.update(chunk)
            size += out.write(chunk)
        promised = int(reply.headers.get("Content-Length", size))
    if size < promised:
        raise OSError(f"the download was cut after {size} of {promised} bytes")
    return digest.hexdigest()


def published(checksum_url: str, name: str) -> str:
    """The checksum of the named file, from a list as sha256sum prints it, or from a file that holds only that."""
    text = io.BytesIO()
    receive(checksum_url, text)
    for line in text.getvalue().decode(errors="replace").splitlines():
        words = line.split()
        is_about_it = len(words) == 1 or (len(words) == 2 and os.path.basename(words[1].lstrip("*")) == name)
        if is_about_it and len(words[0]) == 64:
            return words[0].lower()
    return "none"


def fetch(url: str, checksum_url: str, path: str) -> str:
    """Download one file; return what went wrong, or nothing."""
    wanted = published(checksum_url, os.path.basename(url))
    with open(path + ".part", "wb") as out:
        got = receive(url, out)
        out.flush()
        os.fsync(out.fileno())
    if got != wanted:
        os.remove(path + ".part")
        return f"checksum mismatch for {url}: published {wanted!r}, got {got!r}"
    os.chmod(path + ".part", 0o755)
    os.rename(path + ".part", path)
    return ""


def fetch_patiently(url: str, checksum_url: str, path: str) -> str:
    """Like `fetch`, trying again after a failure that may pass."""
    problem = ""
    for pause in PAUSES:
        time.sleep(pause)
        try:
            return fetch(url, checksum_url, path)
        except (OSError, ValueError, http.client.HTTPException) as error:
            # Other errors may quote the proxy's URL, password and all.
            problem = f"cannot download {url}: {error if isinstance(error, OSError) else type(error).__name__}"
            if isinstance(error, urllib.error.HTTPError) and error.code < 500 and error.code != TOO_MANY_REQUESTS:
                break
    return problem


def main(*arguments: str) -> None:
    """Download every file."""
    with ThreadPoolExecutor(len(arguments)) as pool:
        results = pool.map(fetch_patiently, arguments[0::3], arguments[1::3], arguments[2::3])
    sys.exit("\n".join(filter(None, results)) or None)


main(*sys.argv[1:])
