"""Appends one JSON line for each playbook event to the file that OOINSTALL_EVENTS names.

Old OpenShift control machines run this on Python 2.7.
"""

import json
import os

from ansible.plugins.callback import CallbackBase

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

# Starts a line of a task's output that is meant for the user.
NOTICE = "ooinstall notice: "
# Actions that only steer the playbook, and do nothing on a host.
BOOKKEEPING = (
    "add_host",
    "debug",
    "group_by",
    "include",
    "include_role",
    "include_tasks",
    "include_vars",
    "meta",
    "set_fact",
)


def part(result, name):
    # type: (Any, str) -> Any
    """Ansible 2.19 dropped the underscore from these names."""
    return getattr(result, name) if hasattr(result, name) else getattr(result, "_" + name)


def explain(outcome):
    # type: (Any) -> str
    if "censored" in outcome:
        return "the task hides its output (no_log)"
    failed = [item for item in outcome.get("results") or [] if hasattr(item, "get") and item.get("failed")]
    if failed:
        return explain(failed[0])
    details = outcome.get("stderr") or outcome.get("module_stderr") or outcome.get("stdout")
    # A command's own words say more than Ansible's remark that it failed.
    said = [details] if details and outcome.get("cmd") else [outcome.get("msg"), details]
    return "\n".join("%s" % (text,) for text in said if text)  # noqa: UP031


class CallbackModule(CallbackBase):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "notification"
    CALLBACK_NAME = "ooinstall_events"
    CALLBACK_NEEDS_WHITELIST = False
    CALLBACK_NEEDS_ENABLED = False

    def emit(self, **event):
        # type: (**Any) -> None
        with open(os.environ["OOINSTALL_EVENTS"], "a") as events:
            events.write(json.dumps(event) + "\n")

    def start_task(self, task):
        # type: (Any) -> None
        action = (task.action or "").split(".")[-1]
        self.emit(event="task", name=task.get_name(), is_work=action not in BOOKKEEPING)

    def done(self, result):
        # type: (Any) -> None
        self.emit(event="done", host=part(result, "host").get_name())

    def fail(self, result):
        # type: (Any) -> None
        host, task = part(result, "host").get_name(), part(result, "task").get_name()
        self.emit(event="failed", host=host, task=task, message=explain(part(result, "result")))

    def v2_playbook_on_play_start(self, play):
        # type: (Any) -> None
        self.emit(event="play", name=play.get_name())

    def v2_playbook_on_task_start(self, task, is_conditional):
        # type: (Any, bool) -> None
        self.start_task(task)

    def v2_playbook_on_handler_task_start(self, task):
        # type: (Any) -> None
        self.start_task(task)

    def v2_runner_on_start(self, host, task):
        # type: (Any, Any) -> None
        self.emit(event="start", host=host.get_name())

    def v2_runner_on_ok(self, result):
        # type: (Any) -> None
        for line in part(result, "result").get("stdout_lines") or []:
            if hasattr(line, "startswith") and line.startswith(NOTICE):
                self.emit(event="notice", host=part(result, "host").get_name(), message=line[len(NOTICE) :])
        self.done(result)

    def v2_runner_on_skipped(self, result):
        # type: (Any) -> None
        self.emit(event="skipped", host=part(result, "host").get_name())

    def v2_runner_on_failed(self, result, ignore_errors=False):
        # type: (Any, bool) -> None
        if ignore_errors:
            self.done(result)
        else:
            self.fail(result)

    def v2_runner_on_unreachable(self, result):
        # type: (Any) -> None
        self.fail(result)

    def v2_playbook_on_stats(self, stats):
        # type: (Any) -> None
        self.emit(event="stats", hosts={host: stats.summarize(host) for host in stats.processed})
