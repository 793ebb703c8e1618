import shutil
import tempfile
from pathlib import Path

import pytest

from tests.cases.hermes import Hermes
from tests.support.browser import browser, page  # noqa: F401 (fixtures)
from tests.support.gateway import Gateway
from tests.support.home import Home
from tests.support.openclaw import Claw


@pytest.fixture(scope="module")
def shared():
    """One gateway, with the agents `main` and `hermes:work`, for tests that leave them as they are."""
    scratch = Path(tempfile.mkdtemp(prefix="md-test-")).resolve()
    home = Home(scratch)
    (Claw(home).workspace / "MEMORY.md").unlink()
    Hermes(home)
    with Gateway(home, MEMORY_DOCTOR_LIMITS_REQUESTS_PER_SECOND="0") as gateway:
        yield gateway
    shutil.rmtree(scratch)
