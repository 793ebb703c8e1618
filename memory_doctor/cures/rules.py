"""Which function cures which finding. The host's `cures` and this package are searched."""

import importlib
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from memory_doctor.core.code import Code
from memory_doctor.core.host import host_of
from memory_doctor.core.problem import Problem
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure
from memory_doctor.registry import HOSTS, part_of

CureFunction = Callable[[CureContext, Sequence[Problem]], Cure]
Grouping = Literal["file", "code", "finding"]


@dataclass(frozen=True, eq=False)
class CureRule:
    """A cure function, and the problems that it takes."""

    codes: frozenset[str]
    applies: Callable[[Problem], bool]
    per: Grouping
    function: CureFunction


def cure_for(
    *codes: Code | str,
    applies: Callable[[Problem], bool] = lambda _: True,
    per: Grouping = "file",
) -> Callable[[CureFunction], CureRule]:
    """Make a function a cure. One call gets the problems of one code: those of a file, all, or a single one.

    A diagnosis never imports the cures. For its findings to point to `fix`, `declare` the code with
    `curable=True`, or with a cheap test of the problem. `applies` chooses among the cures of one code.
    """

    names = frozenset(code if isinstance(code, str) else code.name for code in codes)
    return lambda function: CureRule(names, applies, per, function)


@cache
def cure_rules(kind: str) -> tuple[CureRule, ...]:
    """The cures for an agent of this kind: its host's own, and then the shared ones."""
    # An agent that has gone may be of a kind that only another release knows.
    own = part_of(host_of(kind).fork_of or kind, "cures") if kind in HOSTS else None
    found = pkgutil.walk_packages([str(Path(__file__).parent)], f"{__package__}.")
    modules = [*filter(None, [own]), *(importlib.import_module(each.name) for each in found)]
    return tuple(each for module in modules for each in vars(module).values() if isinstance(each, CureRule))


def rule_for(kind: str, problem: Problem) -> CureRule | None:
    return next((r for r in cure_rules(kind) if problem.code.name in r.codes and r.applies(problem)), None)
