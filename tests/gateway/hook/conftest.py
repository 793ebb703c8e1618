import tempfile
from pathlib import Path

import pytest

from tests.support.home import Home
from tests.support.hook import Hooked


@pytest.fixture
def hooked():
    """A new name in any folder above a project causes a check, so this keeps out of the busy /tmp."""
    with tempfile.TemporaryDirectory(dir="/var/tmp", ignore_cleanup_errors=True) as scratch:
        yield Hooked(Home(Path(scratch).resolve()))
