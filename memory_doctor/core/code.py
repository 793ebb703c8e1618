"""One declaration per finding code. It drives reports, `explain`, sessions and the docs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from memory_doctor.terms import ReviewAction, Severity


@dataclass(frozen=True, slots=True)
class Code:
    name: str
    severity: Severity
    area: str
    explanation: str
    advice: str
    review: ReviewAction
    # Whether `fix` has an edit for it, or a cheap test that says so of one `Problem`.
    curable: bool | Callable[[Any], bool] = False

    def as_info(self) -> "Code":
        """This code for a case that is worth knowing, but is often intended."""
        return replace(self, severity="info")

    def as_severe(self, severity: Severity) -> "Code":
        return replace(self, severity=severity)

    def advising(self, advice: str) -> "Code":
        """This code with advice that fits one case better than the general advice does."""
        return replace(self, advice=advice)

    def without_cure(self, advice: str) -> "Code":
        """This code for a case that `fix` must leave alone."""
        return replace(self, advice=advice, curable=False)


_DECLARED: dict[str, Code] = {}


def declare(
    name: str,
    severity: Severity,
    explanation: str,
    advice: str,
    *,
    area: str | None = None,
    review: ReviewAction = "manual_review",
    curable: bool | Callable[[Any], bool] = False,
) -> Code:
    """Declare a code beside the check that raises it. The area defaults to the name's first part."""
    if name in _DECLARED:
        raise ValueError(f"finding code {name} is declared twice")
    code = Code(name, severity, area or name.partition(".")[0], explanation, advice, review, curable)
    _DECLARED[name] = code
    return code


def declared() -> dict[str, Code]:
    """The codes of the modules imported so far; `memory_doctor.catalog` has them all."""
    return dict(sorted(_DECLARED.items()))
