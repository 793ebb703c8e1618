"""What a host declares about its skills: where they lie, what it makes of each, and how it lists them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from memory_doctor.core.code import declare
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Route
from memory_doctor.files.entry import Entry
from memory_doctor.instructions.rules import Miss, Origin

SKILL_IGNORED = declare(
    "load.skill_ignored",
    "warn",
    "A skill that is meant for this host is never listed, so the agent does not know of it: it is misnamed, "
    "in the wrong folder, or has frontmatter that the host refuses. It is info where that is often meant.",
    "Remove the cause that the finding names. A skill is a folder with a SKILL.md, which begins with a "
    "`name` and a `description` between two lines of `---`.",
    curable=lambda problem: problem.meant is not None,
)
SKILLS_CROWDED = declare(
    "load.skills_crowded",
    "warn",
    "The host's listing of skills is full, so some lose their descriptions or their place, and the agent "
    "seldom picks those. It is info where the model is not known and a larger one has room.",
    "Shorten the descriptions, or switch off the skills that you do not use.",
)

FILE = "SKILL.md"


class Candidate(NamedTuple):
    """A file that the host reads. `name` is its folder's, and `head` is the start of its bytes."""

    entry: Entry
    name: str
    head: bytes
    origin: Origin


@dataclass(frozen=True)
class Skill:
    """What a host makes of a file that it accepts."""

    name: str
    description: str
    # Whether the description is all that its author wrote. If not, `remark` says why, as a clause.
    is_whole: bool = True
    remark: str | None = None
    # For one that is listed only later: on which route, with a `remark` that says when.
    waits_for: Route | None = None
    faults: Sequence[Problem] = ()
    path: Path = Path()
    # It shares a name with a skill of another category in peace. One with no category gives way to any.
    category: str = ""


class Fit(NamedTuple):
    """What a listing holds of each skill, in their order, and the budget if that was too small."""

    # The skill's entry as the prompt has it, or None if it has lost its place.
    entries: Sequence[str | None]
    # The positions of those that lose some of their descriptions to the budget.
    shortened: frozenset[int] = frozenset()
    # Such as "30,000 characters, assuming the default model".
    budget: str = ""
    # False where that rests on an assumed model, and another would have room.
    is_certain: bool = True
    advice: str = SKILLS_CROWDED.advice


def listed_in_full(skills: Sequence[Skill]) -> Fit:
    return Fit([f"- {each.name}: {each.description}" for each in skills])


@dataclass(frozen=True)
class SkillRules:
    """How a host reads skills."""

    describe: Callable[[Candidate], Skill | Miss]
    # Gets the skills that are listed at the start, in the order of their folders.
    fit: Callable[[Sequence[Skill]], Fit] = listed_in_full
    # How many folders may lie between the root and a SKILL.md.
    levels: range = range(1, 2)
    enters_skills: bool = False
    # The same as `levels` for a skill inside another, where that differs.
    inner_levels: range | None = None
    # Whether a SKILL.md directly in the folder of skills makes all below it parts of that one skill.
    top_hides_others: bool = False
    enters_dot_folders: bool = False
    # Whether the first of several with one name hides the others.
    has_unique_names: bool = True
    # Whether, within one folder of skills, it is the last by path that does so.
    last_wins: bool = False
    # False for definitions that are listed as skills are, such as subagents'.
    are_skills: bool = True


class SkillFolder(NamedTuple):
    """A folder in which a host looks. With a folder in its `origin`, only once the work gets there."""

    path: Path
    origin: Origin = Origin()
    # Says of a file whether the agent writes it.
    is_agents_own: Callable[[Path], bool] = lambda path: False
    # Where the definitions are single files: given all the Markdown here, those files with their names.
    single_files: Callable[[Sequence[str]], Iterable[tuple[str, str]]] | None = None
    # The beginnings of the paths that are the host's own business, such as its built-in skills.
    leaves_out: tuple[str, ...] = ()
    # Says of a file whether it is the host's own copy. That is listed like a borrowed one, and not checked.
    is_bundled: Callable[[Path], bool] = lambda path: False


def unlisted(detail: str, advice: str = SKILL_IGNORED.advice) -> Miss:
    """A fault for which the host drops a skill."""
    return Miss("refused", detail, advice, code=SKILL_IGNORED)
