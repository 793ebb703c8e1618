import gc
import multiprocessing.util
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.home import Home

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=HealthCheck,
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=3000, derandomize=False)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since many tests wait for a timer or the disk."""
    return (os.cpu_count() or 1) + 1


def pytest_sessionstart():
    gc.set_threshold(50_000)  # as in a gateway: imports and scans make many objects and few cycles


def pytest_collection_finish():
    """Spare every later collection, and every forked child, the modules and the collected tests."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def own_temporary_folder():
    """Keep the workers' folders apart, since a hook notices a new one beside any that holds its project."""
    multiprocessing.util.get_temp_dir()  # made first and elsewhere, as it is needed until the process ends
    with tempfile.TemporaryDirectory(prefix="md") as folder, pytest.MonkeyPatch.context() as patch:
        os.chmod(folder, 0o755)
        patch.setattr(tempfile, "tempdir", folder)
        yield


@pytest.fixture
def scratch():
    """A folder that, unlike `tmp_path`, an unprivileged user can reach."""
    folder = Path(tempfile.mkdtemp(prefix="md-test-")).resolve()
    folder.chmod(0o755)
    yield folder
    for parent, folders, _ in os.walk(folder):
        for name in folders:
            if not os.path.islink(path := os.path.join(parent, name)):
                os.chmod(path, 0o700)
    shutil.rmtree(folder)


@pytest.fixture
def home(scratch):
    return Home(scratch)
