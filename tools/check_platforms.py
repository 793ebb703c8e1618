"""Resolves the dependencies for each platform and Python, and fails if an install would need a compiler.

An installer takes the newest release that fits, with or without a wheel. So the versions are chosen first,
and only then held to having wheels.
"""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

ROOT = Path(__file__).parent.parent
PLATFORMS = (
    "aarch64-apple-darwin",
    "x86_64-apple-darwin",
    "aarch64-manylinux_2_28",
    "x86_64-manylinux_2_28",
    "x86_64-pc-windows-msvc",
)
PYTHONS = ("3.11.5", "3.12", "3.13", "3.14", "3.15")
_ONLY_WHEELS = ("--only-binary", ":all:")


def _resolve(platform: str, python: str, *arguments: str, given: str = "") -> str:
    uv = [str(Path(sys.executable).with_name("uv")), "pip", "compile", "--quiet", "--python", sys.executable]
    command = [*uv, "--python-platform", platform, "--python-version", python, *arguments]
    return subprocess.run(command, cwd=ROOT, input=given, text=True, capture_output=True, check=True).stdout


def _fault(platform: str, python: str) -> str:
    """Try the versions that `make install` takes, and then those that uv and pipx take."""
    try:
        _resolve(platform, python, "pyproject.toml", "--constraints", "constraints.txt", *_ONLY_WHEELS)
        newest = _resolve(platform, python, "pyproject.toml")
        _resolve(platform, python, "-", "--no-deps", "--offline", *_ONLY_WHEELS, given=newest)
    except subprocess.CalledProcessError as error:
        return f"{platform}, Python {python}:\n{error.stderr}"
    return ""


if __name__ == "__main__":
    with ThreadPoolExecutor(4) as pool:
        faults = list(filter(None, pool.map(lambda each: _fault(*each), product(PLATFORMS, PYTHONS))))
    if faults:
        sys.exit("\n".join(faults))
    print(f"Every dependency has a wheel on {len(PLATFORMS)} platforms, for Python {', '.join(PYTHONS)}.")
