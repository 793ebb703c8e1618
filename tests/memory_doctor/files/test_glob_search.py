import os

import pytest

from memory_doctor import limits
from memory_doctor.files.glob_search import GlobSearch


@pytest.fixture
def tree(home):
    for name in ("a.md", "docs/.b.md", "docs/c.txt", "docs/in/d.md"):
        home.write(name)
    (home / "docs/loop").symlink_to(home.path)
    return str(home.path)


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("**/*.md", ["a.md", "docs/.b.md", "docs/in/d.md"]),
        ("docs/**/*.md", ["docs/.b.md", "docs/in/d.md", "docs/loop/a.md"]),
        ("./{a.md,docs/[^.].*,gone.md}", ["a.md", "docs/c.txt"]),
        ("*/in/../?.txt", ["docs/c.txt"]),
        ("gone/*.md", []),
    ],
)
def test_what_a_pattern_matches(tree, pattern, names):
    found = GlobSearch(pattern)(tree)
    assert [os.path.relpath(each, tree) for each in found.paths] == names
    assert not found.is_cut_short


@pytest.mark.parametrize("pattern", ["*/*/" * 200 + "x", "**/" * 200 + "x", "{a,b}" * 40])
def test_the_work_is_bounded(tree, monkeypatch, pattern):
    monkeypatch.setattr(limits, "FILES_PER_AGENT", 100)
    found = GlobSearch(pattern)(tree)
    assert found.is_cut_short and found.work < 110
