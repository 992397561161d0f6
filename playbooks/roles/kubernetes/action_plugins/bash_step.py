"""A step: the `script` of that name in files/, after its `libraries`, and with its `inputs` as shell variables.

This puts them together, and the module of the same name runs the result. A template could do it, but Ansible would
compile that anew for each task on each host.
"""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.plugins.loader import filter_loader, test_loader

FILES = Path(__file__).parent.parent / "files"
USUAL_LIBRARIES = ["lib.sh", "lib-packages.sh", "lib-resolver.sh"]

# Ansible imports this file before it forks for each task, so that no fork has to load the filters and tests again.
filter_loader.get("bool")
test_loader.get("failed")


def assignment(name: str, value: object) -> str:
    """A list becomes an array, and nothing an empty string."""
    if isinstance(value, (list, tuple)):
        return f"{name}=({shlex.join(str(word) for word in value)})"
    return f"{name}={shlex.quote('' if value is None else str(value))}"


def whole_script(inputs: Mapping[str, object], files: list[str]) -> str:
    """One group, so that bash runs none of a script that was cut short."""
    assignments = [assignment(name, value) for name, value in inputs.items()]
    texts = [(FILES / name).read_text(encoding="utf-8") for name in files]
    return "\n".join(["{", *assignments, *texts, "} </dev/null"])


class ActionModule(ActionBase):  # type: ignore[misc]
    _VALID_ARGS = frozenset(["script", "libraries", "inputs"])

    def run(self, tmp: object = None, task_vars: Any = None) -> Any:
        super().run(tmp, task_vars)
        step = self._task.args
        inputs = {**self._templar.template(task_vars["kube_step_inputs"]), **step.get("inputs", {})}
        script = whole_script(inputs, [*USUAL_LIBRARIES, *step.get("libraries", []), step["script"]])
        try:
            return self._execute_module(module_name="bash_step", module_args={"script": script}, task_vars=task_vars)
        finally:
            # Without pipelining, the module was copied to the host, script and all.
            self._remove_tmp_path(self._connection._shell.tmpdir)
