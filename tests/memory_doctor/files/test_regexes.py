import subprocess
import sys

import pytest

from memory_doctor.files.regexes import OverBound, search

# The cap keeps a broken bound from taking the machine down. The last line is the child's peak, in KiB.
UNDER_A_CAP = r"""
import resource
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
from memory_doctor.files.regexes import OverBound, search
try:
    search("javascript", [r"()\1{999999999}x"], ["startup"])
except OverBound:
    print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@pytest.mark.parametrize("dialect", ["python", "javascript"])
def test_each_pattern_is_tried_on_each_text(dialect):
    assert search(dialect, ["b+", "(", "^"], ["abbc", ""]) == [[(1, 3), None], None, [(0, 0), (0, 0)]]


def test_a_pattern_that_backtracks_for_ever_is_stopped():
    with pytest.raises(OverBound):
        search("python", ["(a+)+b"], ["a" * 60])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits the address space")
def test_a_pattern_that_eats_memory_is_stopped():
    done = subprocess.run([sys.executable, "-c", UNDER_A_CAP], capture_output=True, text=True, check=True)
    assert int(done.stdout) < 300 * 1024
