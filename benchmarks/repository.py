"""`check` and the hook in a generated monorepo."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

import gateway.hook
from benchmarks.hook import cpu_ratio
from benchmarks.measuring import RUNS, Row, ratio, side_by_side
from tools.scratch import Scratch, scratch_home

_FILES_PER_PACKAGE = 200
_STEP = (
    "- In {name}, step {number} reads `src/part-{part}/file-1.ts`, and `npm run test` must pass after it.\n"
)


def rows() -> Iterator[Row]:
    with scratch_home() as scratch:
        small, large = (_monorepo(scratch, packages) for packages in (25, 250))
        agnix = [str(scratch.program.with_name("agnix")), str(small)]
        ours, theirs = side_by_side(scratch, _check(scratch, small), agnix, 2 * RUNS)
        work = "`check --json`, 5,000 files with 50 instruction files and skills"
        yield Row(work, "agnix, CPU time", "at most 1.5×", ratio(ours.cpu, theirs.cpu))
        many, few = side_by_side(scratch, _check(scratch, large), _check(scratch, small))
        yield Row(
            "`check --json`, ten times that", "5,000 files, CPU time", "at most 12×", ratio(many.cpu, few.cpu)
        )
        scratch.write(".claude/settings.json", "{}")
        given = json.dumps({"hook_event_name": "SessionStart", "cwd": str(small)})
        result = cpu_ratio(
            scratch, list(gateway.hook.command("claude-code").words), given, "pass", lambda: None
        )
        yield Row(
            "`hook`, nothing changed, in those 5,000 files",
            "`python -c pass`, CPU time",
            "at most 3×",
            result,
        )


def _check(scratch: Scratch, root: Path) -> list[str]:
    return [str(scratch.program), "check", "--json", str(root)]


def _monorepo(scratch: Scratch, packages: int) -> Path:
    """Each package has an instruction file of 3 KB, for one host or the other, and a skill at the root."""
    name = f"code/monorepo-{packages}"
    root = scratch.write(f"{name}/.gitignore", "node_modules/\ndist/\n*.log\n.env*\n/coverage\n").parent
    for number in range(packages):
        package = f"{name}/packages/package-{number}" if number else name
        text = "# Rules\n\n" + "".join(
            _STEP.format(name=f"package {number}", number=n, part=n % 10) for n in range(30)
        )
        scratch.write(f"{package}/{'AGENTS.md' if number % 2 else 'CLAUDE.md'}", text)
        scratch.write(f"{package}/package.json", '{"scripts": {"test": "vitest"}}')
        header = f"---\nname: skill-{number}\ndescription: Use when releasing package {number}.\n---\n"
        scratch.write(
            f"{name}/{'.agents' if number % 2 else '.claude'}/skills/skill-{number}/SKILL.md", header + text
        )
        for file in range(_FILES_PER_PACKAGE - 3):
            scratch.write(
                f"{package}/src/part-{file % 10}/file-{file // 10}.ts", f"export const n = {file};\n"
            )
    git = ["git", "-C", str(root), "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    for words in (["init", "-q"], ["add", "."], ["-c", "gc.auto=0", "commit", "-qm", "Start"]):
        subprocess.run([*git, *words], check=True, env={"HOME": str(scratch.home)})
    return root
