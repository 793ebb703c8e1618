"""The validation payload of a finished examination."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

from memory_doctor import limits
from memory_doctor.models.validation import Checked, Finding, Summary, Validation
from memory_doctor.report.findings import Identified
from memory_doctor.results import Results

# Most agents have the same rows, and a report on thousands holds them all.
_checked = lru_cache(maxsize=256)(Checked)


def validation_of(
    results: Results,
    summary: Summary,
    identified: Sequence[Identified],
    word: Callable[[Identified], Finding],
) -> Validation:
    """List the first few findings of each code. Dismissed ones give way, so they crowd out no new one."""
    counts: Counter[str] = Counter()
    listed = set()
    for each in sorted(identified, key=lambda each: each.dismissed):
        counts[each.problem.code.name] += 1
        if counts[each.problem.code.name] <= limits.FINDINGS_PER_CODE:
            listed.add(each.id)
    ignored = [
        Checked(name=code, status="skipped", reason="ignored in the settings")
        for code in sorted(results.ctx.options.ignore)
    ]
    return Validation(
        agent_id=results.ctx.agent.id,
        ok=not summary.errors,
        summary=summary,
        findings=[word(each) for each in identified if each.id in listed],
        omitted={c: n - limits.FINDINGS_PER_CODE for c, n in counts.items() if n > limits.FINDINGS_PER_CODE},
        checked=[*(_checked(**row._asdict()) for row in results.checked), *ignored],
    )
