"""Installs the wheel into a clean environment outside the checkout, and uses it there.

With an argument, such as a git URL, that is installed instead.
"""

import json
import re
import subprocess
import sys
import venv
from pathlib import Path

import httpx

from tools.scratch import Scratch, scratch_home

ROOT = Path(__file__).parent.parent


def _build(folder: Path) -> str:
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True, capture_output=True)
    return str(next(folder.glob("*.whl")))


def _install(folder: Path, source: str) -> Path:
    venv.create(folder, with_pip=True)
    pip = [str(folder / "bin" / "pip"), "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "-c", ROOT / "constraints.txt", source], check=True)
    return folder / "bin" / "memory-doctor"


def _use(installed: Scratch) -> None:
    installed.write("notes/memory.md", "A fact that the prompt never gets.")
    (report,) = json.loads(installed.run("doctor", "notes", "--json"))["reports"]
    assert report["validation"]["findings"][0]["code"] == "load.shadowed"
    with installed.serving("--demo") as gateway, httpx.Client(base_url=gateway.url, trust_env=False) as http:
        page = http.get("/").raise_for_status().text
        assert re.search(r'src="web/app.js"', page)
        for file in (ROOT / "gateway/server/web").iterdir():
            assert (
                http.get("/" if file.suffix == ".html" else f"/web/{file.name}").content == file.read_bytes()
            )
        assert (
            "result" in http.post("/rpc", json={"jsonrpc": "2.0", "id": 1, "method": "rpc.discover"}).json()
        )


if __name__ == "__main__":
    with scratch_home() as scratch:
        source = sys.argv[1] if sys.argv[1:] else _build(scratch.home / "dist")
        _use(Scratch(scratch.home, _install(scratch.home / "environment", source)))
    print(f"{Path(source).name} installs, and doctor, serve --demo and the dashboard work.")
