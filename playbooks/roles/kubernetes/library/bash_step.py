#!/usr/bin/python
"""Runs `script` in bash, and reports a change if it printed one.

Ansible's `command` would do, but unpacks and compiles its library on the host for every task, which takes a third of a
second. Ansible writes the arguments into this file instead, in place of the marker below.
"""

import json
import os
import subprocess
import tempfile
from typing import IO

ARGUMENTS = json.loads(r"""<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>""")


def text(output: "IO[bytes]") -> str:
    """What a script printed, without the last line's end."""
    output.seek(0)
    return output.read().decode(errors="replace").rstrip("\r\n")


def run(script: str) -> "dict[str, object]":
    """The task's result. The script has its own session and prints to files, so it outlives a connection that is cut."""
    # They have no names, and /run is in memory: the output may hold secrets.
    folder = "/run" if os.access("/run", os.W_OK) else None
    with tempfile.TemporaryFile(dir=folder) as output, tempfile.TemporaryFile(dir=folder) as errors:
        ended = subprocess.run(
            # Left to itself, bash reads a pipe a byte at a time.
            ["bash", "-c", 'eval "$(cat)"'],
            input=script.encode(errors="surrogateescape") + b"\n",
            stdout=output,
            stderr=errors,
            start_new_session=True,
            check=False,
        )
        stdout = text(output)
        result = {"cmd": "bash", "rc": ended.returncode, "stdout": stdout, "stderr": text(errors)}
    if ended.returncode != 0:
        result.update(failed=True, msg=f"the step ended with status {ended.returncode}")
    return {"changed": "changed: " in stdout, **result}


if ARGUMENTS["_ansible_check_mode"]:
    print(json.dumps({"skipped": True, "rc": 0, "stdout": "", "stderr": "", "msg": "a step cannot be run as a check"}))
else:
    print(json.dumps(run(ARGUMENTS["script"])))
