"""Runs real OpenClaw releases against a mock of a chat model and of an embedding provider."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import unescape
from pathlib import Path
from typing import Any

from tools.rig import openai_chat
from tools.rig.isolation import MOCK_URL, Mock, Reply, Run, run_isolated
from tools.rig.packages import folder_of, install_with_npm

PACKAGE = "openclaw@2026.9.6"
MIDDLE_PACKAGE = "openclaw@2026.6.11"
EARLY_PACKAGE = "openclaw@2026.3.13"
QMD_PACKAGE = "@tobilu/qmd@2.8.3"
_NODE_PACKAGE = "node@24"
# The early release's WhatsApp channel, which plays no part here, would fetch this one with git.
_FROM_THE_REGISTRY = {"libsignal": "6.0.0"}
_SECONDS = 600
_SKILL = re.compile(
    r"<skill>\s*<name>(.*?)</name>\s*(?:<description>(.*?)</description>\s*)?<location>(.*?)</location>",
    re.DOTALL,
)

# The parts of a config that send an agent's requests to the mock.
MODEL = "mock/mock"
MODELS = {
    "providers": {
        "mock": {
            "api": "openai-completions",
            "baseUrl": f"{MOCK_URL}/v1",
            "apiKey": "dummy",
            "models": [{"id": "mock", "name": "mock", "contextWindow": 200_000, "maxTokens": 1000}],
        }
    }
}
GATEWAY = {"mode": "local", "port": 18789, "auth": {"mode": "token", "token": "dummy"}}
EMBEDDINGS = {"provider": "ollama", "remote": {"baseUrl": MOCK_URL}}

# Starts a gateway, sends it a message once it has loaded its hooks, and stops it.
_ASK_THE_GATEWAY = """
import { spawn, spawnSync } from "node:child_process";
import { createInterface } from "node:readline";
const [node, openclaw] = process.argv;
const gateway = spawn(node, [openclaw, "gateway", "run"], { stdio: ["ignore", "pipe", "inherit"] });
for await (const line of createInterface(gateway.stdout)) {
  console.log(line);
  if (/loaded \\d+ internal hook/.test(line)) break;
}
gateway.stdout.resume();
const { status } = spawnSync(node, [openclaw, "agent", "--agent", "main", "-m", "hi"], { stdio: "inherit" });
gateway.kill();
process.exit(status);
"""
# Runs the release's own prompt builder, which not every release exports, and prints what it keeps of a file.
_ASK_FOR_THE_CUT = """
import fs from "node:fs";
const [dist, file] = process.argv.slice(1);
const source = (name) => fs.readFileSync(`${dist}/${name}`, "utf8");
const modules = fs.readdirSync(dist).filter((name) => /\\.m?js$/.test(name));
const name = modules.find((name) => /^function buildBootstrapContextFiles/m.test(source(name)));
const exposed = `${dist}/exposed.mjs`;
fs.writeFileSync(exposed, `${source(name)}\\nexport const build = buildBootstrapContextFiles;`);
const { build } = await import(exposed).finally(() => fs.rmSync(exposed));
const [{ content }] = build([{ name: "MEMORY.md", path: file, content: fs.readFileSync(file, "utf8") }]);
console.log(JSON.stringify(content.match(/kept (\\d+)\\+(\\d+)/).slice(1).map(Number)));
process.exit();
"""


def programs_of(package: str, *, scripts: bool = False) -> Path:
    """The folder of a package's programs. The package is installed if it is not there yet."""
    folder = folder_of(package)
    programs = folder / "node_modules" / ".bin"
    if not programs.exists():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "package.json").write_text(json.dumps({"overrides": _FROM_THE_REGISTRY}))
        install_with_npm(package, scripts=scripts)
    return programs


@dataclass(frozen=True)
class OpenClaw:
    """One release, with a home folder to run in."""

    package: str
    home: Path

    @property
    def version(self) -> str:
        return self.package.rpartition("@")[2]

    def run(self, *arguments: str) -> Run:
        return self._node(programs_of(self.package) / "openclaw", *arguments)

    def prompt(self, agent: str = "main", tool_calls: Sequence[openai_chat.ToolCall] = ()) -> str:
        """What the agent sends to its model at the start of a conversation, which then makes these calls."""
        return openai_chat.prompts(self.converse(agent, tool_calls))[0]

    def converse(self, agent: str = "main", tool_calls: Sequence[openai_chat.ToolCall] = ()) -> Run:
        words = ("agent", "--local", "--agent", agent, "-m", "hi")
        return self._node(programs_of(self.package) / "openclaw", *words, tool_calls=tool_calls)

    def listed_skills(self) -> dict[str, tuple[str, str]]:
        """By name, the description and the path that the prompt gives for each skill."""
        entries = _SKILL.findall(self.prompt())
        return {unescape(name): (unescape(text), unescape(path)) for name, text, path in entries}

    @property
    def search_path(self) -> str:
        """A PATH on which this release is the only host."""
        return f"{programs_of(_NODE_PACKAGE, scripts=True)}:{programs_of(self.package)}"

    def prompt_through_gateway(self) -> str:
        """The same, from a gateway, without which no hook runs. The config needs `GATEWAY`."""
        script = ("--input-type=module", "-e", _ASK_THE_GATEWAY)
        return openai_chat.prompts(self._node(*script, programs_of(self.package) / "openclaw"))[0]

    def rebuild_index(self) -> int:
        """Have the host index the notes afresh, and return how many it says that it holds."""
        self.run("memory", "index", "--force")
        output = self.run("memory", "status", "--json").stdout
        return int(json.loads(output[output.index("[\n") :])[0]["status"]["files"])

    def kept_of(self, file: Path) -> list[int]:
        """How much the host keeps of the start and of the end of an overlong MEMORY.md."""
        dist = folder_of(self.package) / "node_modules" / "openclaw" / "dist"
        return list(json.loads(self._node("--input-type=module", "-e", _ASK_FOR_THE_CUT, dist, file).stdout))

    def _node(self, *arguments: str | Path, tool_calls: Sequence[openai_chat.ToolCall] = ()) -> Run:
        # This package's script is what puts the binary in place.
        node = programs_of(_NODE_PACKAGE, scripts=True)
        variables = {"HOME": str(self.home), "PATH": f"{node}:/usr/bin:/bin", "LANG": "C.UTF-8"}
        done = run_isolated([node / "node", *arguments], variables, self.home, _mock(tool_calls), _SECONDS)
        if done.status:
            raise RuntimeError(f"{self.package} failed:\n{done.stdout}{done.stderr}")
        return done


def _mock(tool_calls: Sequence[openai_chat.ToolCall]) -> Mock:
    chat = openai_chat.mock(tool_calls)
    return lambda request: _embedded(request.body) if "embed" in request.path else chat(request)


def _embedded(body: dict[str, Any]) -> Reply:
    """Answers as Ollama does, with one fixed vector."""
    vector, asked = [0.5] * 8, body.get("input")
    vectors = [vector] * (len(asked) if isinstance(asked, list) else 1)
    return Reply(json.dumps({"embedding": vector, "embeddings": vectors}))
