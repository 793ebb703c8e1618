"""Rules of a policy that lower a protected path, can never match, or are overruled."""

import re
from collections.abc import Iterator
from pathlib import Path

from memory_doctor.core.problem import Problem
from memory_doctor.hosts.tyran.codes import problem
from memory_doctor.hosts.tyran.schemas import Policy

_PROTECTED = ("hooks", ".tyran/policies")
_FILES_UNDER = ("probe.mjs", "a/probe.mjs", "a/b/probe.yaml", "autonomy.yaml")
_WILDCARDS = re.compile(r"(\*\*|\*)")


def check_policy(path: Path, policy: Policy) -> Iterator[Problem]:
    """Report why Tyran would refuse a policy or, if it would not, the rules that have no effect."""
    refusals = list(_refusals(path, policy))
    yield from refusals
    for number, rule in enumerate(policy.rules) if not refusals else ():
        where = f"rules[{number}]"
        if not _is_normal(_filled(rule.path, "w/w", "w")):
            yield problem("policy-rule-dead", path, f"{where} can match no path.", subject=where)
        if rule.path_class != "KERNEL" and (folder := _reached_by_wildcard(rule.path)):
            detail = f"{where} reaches into {folder}/, where KERNEL overrules it."
            yield problem("policy-rule-overruled", path, detail, subject=where)


def _refusals(path: Path, policy: Policy) -> Iterator[Problem]:
    classes: dict[str, str] = {}
    for number, rule in enumerate(policy.rules):
        where = f"rules[{number}]"
        if rule.path in classes:
            yield problem("policy-invalid", path, f"{where}.path repeats an earlier rule's.", subject=where)
        classes.setdefault(rule.path, rule.path_class)
        if rule.path_class != "KERNEL" and (
            folder := next((f for f in _PROTECTED if _lowers(rule.path, f)), None)
        ):
            yield problem(
                "policy-kernel-downgrade", path, f"{where} lowers the protected {folder}/.", subject=where
            )
    for folder in _PROTECTED:
        if classes.get(f"{folder}/**") != "KERNEL":
            yield problem(
                "policy-invalid", path, f"rules: {folder}/** must have the class KERNEL.", subject=folder
            )


def _filled(glob: str, for_many: str, for_one: str) -> str:
    return _WILDCARDS.sub(lambda match: for_many if match[0] == "**" else for_one, glob)


def _is_normal(path: str) -> bool:
    """Whether a path is in normal form. Tyran normalises every path, so no other glob can match."""
    return (
        "\\" not in path and not re.match("[A-Za-z]:/", path) and not {"", ".", ".."} & set(path.split("/"))
    )


def _is_under(path: str, folder: str) -> bool:
    return path.lower().startswith(f"{folder}/")


def _lowers(glob: str, folder: str) -> bool:
    examples = (_filled(glob, many, "x") for many in ("x/x", folder, f"{folder}/a"))
    return any(_is_under(path, folder) for path in examples) or any(
        _matches(glob, f"{folder}/{name}") for name in _FILES_UNDER
    )


def _reached_by_wildcard(glob: str) -> str | None:
    for folder in _PROTECTED:
        examples = [
            _filled(glob, many, folder.rpartition("/")[2]) for many in (folder, f"{folder}/w", f"w/{folder}")
        ]
        if any(_is_normal(path) and _is_under(path, each) for path in examples for each in _PROTECTED):
            return folder
    return None


def _matches(glob: str, path: str) -> bool:
    """Match a glob in which only `*` and `**` are special, ignoring case. It never backtracks."""
    reached = {0}
    for part in filter(None, _WILDCARDS.split(glob.lower())):
        if part == "**":
            reached = set(range(min(reached), len(path) + 1))
        elif part == "*":
            reached = {end for at in reached for end in range(at, (path + "/").index("/", at) + 1)}
        else:
            reached = {at + len(part) for at in reached if path.startswith(part, at)}
        if not reached:
            return False
    return len(path) in reached
