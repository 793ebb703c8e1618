"""Installs releases of the hosts inside the virtual environment, apart from any that the user runs."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

STORE = Path(sys.prefix) / "hosts"


def wants_newest() -> bool:
    """Whether `HOST_RELEASES=newest` asks for each host's newest release in place of the pinned one."""
    return os.environ.get("HOST_RELEASES") == "newest"


def release_to_run(pinned: str) -> str:
    """The pinned npm package, or its newest release if that is wanted."""
    return _newest(pinned.rpartition("@")[0]) if wants_newest() else pinned


@cache
def _newest(name: str) -> str:
    return f"{name}@{subprocess.check_output(['npm', 'view', name, 'version'], text=True).strip()}"


def folder_of(package: str) -> Path:
    """Where a package such as `@openai/codex@0.177.3` is, or would be, installed."""
    return STORE / package.replace("/", "-")


def install_with_npm(package: str, *, scripts: bool = False) -> Path:
    """Install a package, by default without running its scripts, and return its folder."""
    folder = folder_of(package)
    folder.mkdir(parents=True, exist_ok=True)
    flags = ["--no-audit", "--no-fund", "--no-package-lock", "--loglevel=error"]
    flags += [] if scripts else ["--ignore-scripts"]
    subprocess.run(["npm", "install", *flags, "--prefix", folder, package], check=True)
    return folder
