import os
import shutil

import pytest

from tools.rig.packages import install_with_npm, release_to_run


def program(*names):
    """The path of the first that is installed. Without one the test is skipped, and under CI it fails."""
    return installed(next(filter(None, map(shutil.which, names)), None), f"{names[0]} is not installed")


def host_program(rig):
    """The binary of a host that `make hosts` installs, given its module of the rig.

    With `HOST_RELEASES=newest` it is that of the newest release, which is installed here.
    """
    package = release_to_run(rig.PACKAGE)
    if package != rig.PACKAGE and rig.program(package) is None:
        install_with_npm(package)
    return installed(rig.program(package), f"{package} is not installed; `make hosts` installs it")


def installed(path, reason):
    if path is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    return path
