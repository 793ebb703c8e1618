"""A real gateway process, and other servers on loopback for it to call."""

import json
import re
import ssl
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from gateway.server.auth.local import LocalTokens
from tests.support.home import PROGRAM
from tests.support.programs import program
from tests.support.warm import WarmProcess

CONFIRMED = {"confirm": "EXECUTE_MEMORY_REPAIR", "acceptCurrentPreview": True, "acceptCurrentAuditPlan": True}
# A client would otherwise load all the certificate authorities, for each gateway.
_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


def request(method, call_id=1, **params):
    name = method if method == "rpc.discover" else f"doctor.memory.{method}"
    return {"jsonrpc": "2.0", "id": call_id, "method": name, "params": params}


def reason(answer):
    return answer["error"]["code"], answer["error"]["data"]["reason"]


def self_signed(home):
    """Write cert.pem and key.pem, and return the flags with which `serve` uses them."""
    words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([program("openssl"), *words.split()], cwd=home.path, check=True, capture_output=True)
    return "--tls-cert", "cert.pem", "--tls-key", "key.pem"


class Gateway:
    """Without the timer, unless `interval` is given.

    With a `command`, it gets a fresh interpreter. `code` is Python to run in place of the program.
    """

    def __init__(self, home, *arguments, port=0, interval=0, command=None, code=None, **variables):
        self.home = home
        self._log = home.path.parent / f"gateway-{time.monotonic_ns()}.log"
        variables = home.variables | {"MEMORY_DOCTOR_MONITOR_INTERVAL_SECONDS": str(interval)} | variables
        start = command or ([sys.executable, "-c", code] if code else [PROGRAM])
        words = [*start, "serve", "--port", str(port), *arguments]
        with self._log.open("w") as log:
            if command:
                self.process = subprocess.Popen(words, env=variables, cwd=home.path, stdout=log, stderr=log)
            else:
                self.process = WarmProcess(words, variables, home.path, self._log, self._log)
        eventually(lambda: "curl" in self.log or self.process.poll() is not None, 60)
        assert self.process.poll() is None, self.log
        self.url = re.search(r" at (https?://\S+)", self.log)[1]
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False, verify=_TLS)
        self.read, self.admin = self.token("operator.read"), self.token("operator.admin")

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()

    @property
    def log(self):
        return self._log.read_text()

    @property
    def events(self):
        return [json.loads(line) for line in self.log.splitlines() if line.startswith("{")]

    def token(self, scope, *agents, subject="tester"):
        return LocalTokens(self.home.state).issue([scope], subject, 3600, agents or None)

    def post(self, body, token):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        return self.http.post(
            "/rpc", content=content, headers={"Authorization": f"Bearer {token}"} if token else {}
        )

    def ask(self, method, token=None, **params):
        return self.post(request(method, **params), token or self.admin).json()

    def call(self, method, token=None, **params):
        answer = self.ask(method, token, **params)
        assert "result" in answer, answer
        return answer["result"]

    def codes(self, **params):
        return {finding["code"] for finding in self.call("validate", **params)["findings"]}

    def supported(self, **params):
        return [row["id"] for row in self.call("repair.preview", **params)["proposals"] if row["supported"]]

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()
            self.http.close()


@contextmanager
def receiver(respond):
    """`respond(path, body)` gives a status and a JSON document, and may give headers. Yields the server."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.requests.append((self.path, self.headers, body))
            status, document, *headers = respond(self.path, body)
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(json.dumps(document).encode())

        do_GET = do_POST

        def log_message(self, *arguments):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
