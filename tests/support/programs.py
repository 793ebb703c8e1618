import os
import shutil

import pytest


def program(*names):
    """The path of the first that is installed. Without one the test is skipped, and under CI it fails."""
    return installed(next(filter(None, map(shutil.which, names)), None), f"{names[0]} is not installed")


def host_program(rig):
    """The binary of a host that `make hosts` installs, given its module of the rig."""
    return installed(rig.program(), f"{rig.PACKAGE} is not installed; `make hosts` installs it")


def installed(path, reason):
    if path is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    return path
