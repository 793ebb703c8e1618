"""Installs releases of the hosts inside the virtual environment, apart from any that the user runs."""

import subprocess
import sys
from pathlib import Path

STORE = Path(sys.prefix) / "hosts"


def folder_of(package: str) -> Path:
    """Where a package such as `@openai/codex@0.177.3` is, or would be, installed."""
    return STORE / package.replace("/", "-")


def install_with_npm(package: str) -> Path:
    """Install a package without running its scripts, and return its folder."""
    folder = folder_of(package)
    folder.mkdir(parents=True, exist_ok=True)
    quiet = ["--no-audit", "--no-fund", "--no-package-lock", "--loglevel=error"]
    subprocess.run(["npm", "install", "--ignore-scripts", *quiet, "--prefix", folder, package], check=True)
    return folder
