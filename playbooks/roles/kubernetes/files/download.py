"""Download programs side by side, keeping only those whose SHA-256 is the published one.

Python does this because a host that has no curl must not get one before the checksums pass.
"""

import hashlib
import http.client
import os
import sys
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor


def fetch(url: str, path: str) -> str:
    """Download one program; return what went wrong, or nothing."""
    with urllib.request.urlopen(url + ".sha256", timeout=30) as reply:
        wanted = reply.read(64).decode(errors="replace").lower()
    digest = hashlib.sha256()
    reply = urllib.request.urlopen(url, timeout=30)
    with reply, open(path + ".part", "wb") as out:
        for chunk in iter(lambda: reply.read(1 << 20), b""):
            digest.update(chunk)
            out.write(chunk)
        out.flush()
        os.fsync(out.fileno())
    if digest.hexdigest() != wanted:
        os.remove(path + ".part")
        return f"checksum mismatch for {url}: published {wanted!r}, got {digest.hexdigest()!r}"
    os.chmod(path + ".part", 0o755)
    os.rename(path + ".part", path)
    return ""


def fetch_patiently(url: str, path: str) -> str:
    """Like `fetch`, trying again after a failure that may pass."""
    problem = ""
    for pause in (0, 1, 3):
        time.sleep(pause)
        try:
            return fetch(url, path)
        except (OSError, ValueError, http.client.HTTPException) as error:
            # Other errors may quote the proxy's URL, password and all.
            problem = f"cannot download {url}: {error if isinstance(error, OSError) else type(error).__name__}"
            if isinstance(error, urllib.error.HTTPError) and error.code < 500:
                break
    return problem


def main(site: str, folder: str, *names: str) -> None:
    """Download every named program."""
    with ThreadPoolExecutor(len(names)) as pool:
        results = pool.map(
            lambda name: fetch_patiently(f"{site}/{name}", f"{folder}/{name}"), names
        )
    sys.exit("\n".join(filter(None, results)) or None)


main(*sys.argv[1:])
