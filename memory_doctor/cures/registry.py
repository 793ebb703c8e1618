"""Which function cures which finding. Every module of this package is searched, so there is no list."""

import importlib
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from memory_doctor.core.code import Code
from memory_doctor.core.problem import Problem
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure

CureFunction = Callable[[CureContext, Sequence[Problem]], Cure]
Grouping = Literal["file", "code", "finding"]


@dataclass(frozen=True, eq=False)
class CureRule:
    """A cure function, and the problems that it takes."""

    codes: frozenset[str]
    applies: Callable[[Problem], bool]
    per: Grouping
    function: CureFunction
    # Whether it is planned only for a user who names the finding or its code.
    only_named: bool = False


_RULES: list[CureRule] = []


def cure_for(
    *codes: Code | str,
    applies: Callable[[Problem], bool] = lambda _: True,
    per: Grouping = "file",
    only_named: bool = False,
) -> Callable[[CureFunction], CureFunction]:
    """Register a cure. One call gets the problems of one code: those of a file, all, or a single one.

    A diagnosis never imports the cures. For its findings to point to `fix`, `declare` the code with
    `curable=True`, or with a cheap test of the problem. `applies` chooses among the cures of one code.
    """

    def register(function: CureFunction) -> CureFunction:
        names = frozenset(code if isinstance(code, str) else code.name for code in codes)
        _RULES.append(CureRule(names, applies, per, function, only_named))
        return function

    return register


@cache
def cure_rules() -> tuple[CureRule, ...]:
    for module in pkgutil.walk_packages([str(Path(__file__).parent)], f"{__package__}."):
        importlib.import_module(module.name)
    return tuple(_RULES)


def rule_for(problem: Problem) -> CureRule | None:
    return next((r for r in cure_rules() if problem.code.name in r.codes and r.applies(problem)), None)
