#!/usr/bin/python
"""Runs `script` in bash, and reports a change if it printed one.

Ansible's `command` would do, but unpacks and compiles its library on the host for every task, which takes a third of a
second. Ansible writes the arguments into this file instead, in place of the marker below.
"""

import json
import subprocess

ARGUMENTS = json.loads(r"""<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>""")


def text(output: bytes) -> str:
    """What a script printed, without the last line's end."""
    return output.decode(errors="replace").rstrip("\r\n")


def run(script: str) -> "dict[str, object]":
    """The task's result. The script's output comes here, so it outlives a connection that is cut."""
    ended = subprocess.run(  # noqa: UP022 (Python 3.6 has no capture_output)
        # Left to itself, bash reads a pipe a byte at a time.
        ["bash", "-c", 'eval "$(cat)"'],
        input=script.encode(errors="surrogateescape") + b"\n",
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        check=False,
    )
    stdout = text(ended.stdout)
    result = {"cmd": "bash", "rc": ended.returncode, "stdout": stdout, "stderr": text(ended.stderr)}
    if ended.returncode != 0:
        result.update(failed=True, msg=f"the step ended with status {ended.returncode}")
    return {"changed": "changed: " in stdout, **result}


if ARGUMENTS["_ansible_check_mode"]:
    print(json.dumps({"skipped": True, "rc": 0, "stdout": "", "stderr": "", "msg": "a step cannot be run as a check"}))
else:
    print(json.dumps(run(ARGUMENTS["script"])))
