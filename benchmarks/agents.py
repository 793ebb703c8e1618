"""Many agents: how the cost grows with their number, and what a change in their files costs a request."""

import json
import os
import re
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import httpx

from benchmarks.measuring import Cost, Row, cost_of, ratio
from benchmarks.serving import caller
from tools.scratch import Scratch, Served, scratch_home

_FEW, _SOME, _MANY = 200, 500, 2000
_NOTES = ("deploys", "reviews", "tests")
_RUNS = 21
_HOUR_SECONDS = 3600


def rows() -> Iterator[Row]:
    yield from _growth()
    yield from _changes()


def write_openclaw_agents(scratch: Scratch, count: int) -> None:
    """Write one OpenClaw install, whose agents each have a workspace with three notes, and a transcript."""
    entries = {}
    for name in (f"agent-{number}" for number in range(count)):
        workspace = scratch.write(f".openclaw/workspace-{name}/AGENTS.md", "# Rules\n").parent
        scratch.write(f"{workspace}/MEMORY.md", f"A fact about {name}.\n")
        for topic in _NOTES:
            scratch.write(f"{workspace}/memory/{topic}.md", f"The {topic} of {name} run on Mondays.\n")
        scratch.write(f".openclaw/agents/{name}/sessions/talk.jsonl", "{}\n")
        entries[name] = {"workspace": str(workspace), "identity": {"name": name}, "model": "some/model"}
    config = {"agents": {"entries": entries}, "gateway": {"auth": {"token": "${GATEWAY_TOKEN}"}}}
    scratch.write(".openclaw/openclaw.json", json.dumps(config, indent=2))


def openclaw_rows() -> Iterator[Row]:
    with scratch_home() as large, scratch_home() as small:
        write_openclaw_agents(large, 1000)
        write_openclaw_agents(small, 100)
        command = [str(large.program), "doctor", "--json"]
        runs = [(cost_of(large, command).cpu, cost_of(small, command).cpu) for _ in range(3)]
    many, few = map(statistics.median, zip(*runs, strict=True))
    yield Row(
        "`doctor --json`, 1,000 OpenClaw agents", "100 agents, CPU time", "at most 12×", ratio(many, few)
    )


def write_projects(scratch: Scratch, count: int) -> list[Path]:
    """Write Claude Code projects, and return their stores. One in ten has gone, and one has no notes."""
    scratch.write(".claude/settings.json", "{}\n")
    scratch.write(".claude.json", "{}\n")
    stores = []
    for number in range(count):
        project = scratch.write(f"code/project-{number}/CLAUDE.md", "Run the tests.\n").parent
        scratch.write(f"{project}/.git/HEAD", "ref: refs/heads/main\n")
        key = re.sub("[^A-Za-z0-9]", "-", str(project))
        stores.append(scratch.write(f".claude/projects/{key}/talk.jsonl", "{}\n").with_name("memory"))
        stores[-1].mkdir()
        if number % 10 != 5:
            _write_notes(scratch, stores[-1], number)
        if number % 10 == 3:
            shutil.rmtree(project)
    return stores


def _write_notes(scratch: Scratch, store: Path, number: int) -> None:
    names = [f"{topic}-{number}" for topic in _NOTES]
    for name in names:
        header = f"name: {name}\ndescription: How {name} work\nmetadata:\n  type: project"
        scratch.write(f"{store}/{name}.md", f"---\n{header}\n---\n\nThe {name} run on Mondays.\n")
    scratch.write(f"{store}/MEMORY.md", "".join(f"- [{name}]({name}.md) — the rules\n" for name in names))


def _growth() -> Iterator[Row]:
    few, many = _costs(_FEW), _costs(_MANY)
    for work, cost in many.items():
        yield Row(
            f"{work}, {_MANY:,} Claude Code projects",
            f"{_FEW} projects, CPU time",
            "at most 12×, under 200 MB",
            f"{ratio(cost.cpu, few[work].cpu)}, {cost.mebibytes:.0f} MiB",
        )


def _costs(count: int) -> dict[str, Cost]:
    with scratch_home() as scratch:
        write_projects(scratch, count)
        program = str(scratch.program)
        return {
            "`doctor --json`": cost_of(scratch, [program, "doctor", "--json"]),
            "the first `snapshot`": cost_of(scratch, [program, "snapshot", "--state-dir", "other-state"]),
            "a gateway's start-up and first pass": _first_pass(scratch),
        }


def _first_pass(scratch: Scratch) -> Cost:
    headers, began = {"Authorization": f"Bearer {scratch.token()}"}, time.perf_counter()
    with scratch.serving(interval=_HOUR_SECONDS) as gateway:
        while True:
            # The metrics grow with the agents, so they are asked for only once the gateway is at rest.
            before = _cpu_seconds(gateway)
            time.sleep(1)
            if _cpu_seconds(gateway) - before > 0.02:
                continue
            status = Path(f"/proc/{gateway.process.pid}/status").read_text()
            peak = int(status.partition("VmHWM:")[2].split()[0]) / 2**10
            metrics = httpx.get(f"{gateway.url}/metrics", headers=headers, timeout=300, trust_env=False)
            if re.search(r"^\w+last_pass_age_seconds ", metrics.text, re.MULTILINE):
                return Cost(time.perf_counter() - began, before, peak)


def _cpu_seconds(gateway: Served) -> float:
    fields = Path(f"/proc/{gateway.process.pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def _changes() -> Iterator[Row]:
    with scratch_home() as scratch:
        other = write_projects(scratch, _SOME)[1]
        changes: dict[str, Callable[[int], object]] = {
            "a new file in the home folder": lambda run: scratch.write(f"download-{run}.txt", "Text.\n"),
            "a new transcript": lambda run: scratch.write(f"{other.parent}/talk-{run}.jsonl", "{}\n"),
            "`~/.claude.json` is rewritten": lambda run: scratch.write(
                ".claude.json.new", json.dumps({"numStartups": run})
            ).replace(scratch.home / ".claude.json"),
            "a new note in another project": lambda run: scratch.write(f"{other}/new-{run}.md", "A fact.\n"),
        }
        with scratch.serving() as gateway:
            call = caller(gateway.url, scratch.token())

            def request_seconds() -> float:
                time.sleep(0.05)  # a file that has only just been written is read again
                began = time.perf_counter()
                call("validate", agentId="project-0")
                return time.perf_counter() - began

            request_seconds()
            for name, change in changes.items():
                runs = []
                for run in range(_RUNS):
                    unchanged = request_seconds()
                    change(run)
                    runs.append((request_seconds(), unchanged))
                after, unchanged = map(statistics.median, zip(*runs, strict=True))
                work = f"`validate` among {_SOME} projects, after {name}"
                yield Row(work, "nothing changed", "at most 2×", ratio(after, unchanged, "ms"))
