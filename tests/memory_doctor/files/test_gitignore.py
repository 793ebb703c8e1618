"""Compares the reading of ignore files with git's own."""

import subprocess
from random import Random

import pytest

from memory_doctor.files.gitignore import Ignores

PATTERNS = [
    "a",
    "/a",
    "a/",
    "a/b",
    "a/*",
    "a/**",
    "**/b",
    "*.log",
    "*",
    "*/",
    "dist/",
    "a/**/a.md",
    ".*",
    "[ab]",
]


@pytest.mark.parametrize("seed", range(30))
def test_it_agrees_with_git(scratch, seed):
    random, root = Random(seed), scratch / "repo"
    subprocess.run(["git", "init", "-q", root], check=True)
    folders = ["", "a/", "b/", "a/b/", "dist/", "a/b/dist/"]
    files = [folder + name for folder in folders for name in ("a.md", "x.log", ".hidden")]
    for name in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("x")
    for name in (".gitignore", "a/.gitignore", ".git/info/exclude"):
        patterns = (
            random.choice(["", "", "!"]) + each for each in random.sample(PATTERNS, random.randint(0, 3))
        )
        (root / name).write_text("\n".join(patterns))
    listed = subprocess.check_output(
        ["git", "-c", "core.excludesFile=", "ls-files", "-o", "--exclude-standard"], cwd=root
    )
    ignores = Ignores(root)
    assert {name for name in files if not ignores.covers(name)} == set(listed.decode().split()) & set(files)


def test_no_pattern_matches_for_ever(scratch):
    (scratch / ".gitignore").write_text("*a" * 30 + "b\n[\n\\\nbuild\n")
    assert not Ignores(scratch).covers("b" + "a" * 200) and Ignores(scratch).covers("build/x")
