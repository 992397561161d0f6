"""Imports each plugin of the checkout in the first argument, and prints why any cannot be.

Old OpenShift control machines run this on Python 2.7.
"""

import glob
import os
import runpy
import sys

MYPY = False
if MYPY:
    from typing import List  # noqa: F401, UP035


def plugins(checkout):
    # type: (str) -> List[str]
    if not os.path.isdir(checkout):
        return []  # embedded playbooks, which are not yet unpacked
    os.chdir(checkout)
    return sorted(glob.glob("*_plugins/*.py") + glob.glob("roles/*/*_plugins/*.py"))


for path in plugins(sys.argv[1]):
    try:
        runpy.run_path(os.path.abspath(path))
    except Exception as error:  # noqa: BLE001
        print("%s: %s" % (path, error))  # noqa: UP031
