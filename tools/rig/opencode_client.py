"""Runs inside the namespace: starts OpenCode's server, and holds a conversation in each folder given."""

import json
import subprocess
import sys
from http import HTTPStatus
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

_PORT = 8100


def main(program: str, *folders: str) -> None:
    command = [program, "serve", "--hostname", "127.0.0.1", "--port", str(_PORT)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not any("listening" in line for line in server.stdout or ()):
                sys.exit("OpenCode did not start.")
            for number, folder in enumerate(folders):
                _converse(folder, f"conversation {number}.")
        finally:
            server.kill()


def _converse(folder: str, text: str) -> None:
    try:
        session = _post("/session", folder, {"title": "t"})["id"]
    except HTTPError as error:
        if error.code == HTTPStatus.BAD_REQUEST:  # it refuses the project's config
            return
        raise
    _post(f"/session/{session}/message", folder, {"parts": [{"type": "text", "text": text}]})
    _post("/instance/dispose", folder, {})


def _post(path: str, folder: str, body: object) -> Any:
    url = f"http://127.0.0.1:{_PORT}{path}?{urlencode({'directory': folder})}"
    with urlopen(Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})) as answer:
        return json.load(answer)


if __name__ == "__main__":
    main(*sys.argv[1:])
