"""How much of the listing of skills fits into the prompt."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

from memory_doctor.instructions.skills.rules import FILE, Fit, Skill
from memory_doctor.offsets import utf16_length
from memory_doctor.path_map import PathMap

_LONGEST_SHORTENED, _SHORTEST = 220, 4
# The words around the entries, and the notice that they do not all fit.
_FRAME, _NOTICE = 380, 110
# The doctor does not read the host's own skills. It takes each to be as long as they are on average.
_BUNDLED_DESCRIPTION, _BUNDLED_IN = "." * 112, Path("/usr/lib/node_modules/openclaw/skills")
_ADVICE = (
    "Switch off the skills that you do not use under skills.entries, shorten the descriptions, or raise "
    "that limit under skills.limits."
)


def bundled_skill(name: str) -> Skill:
    return Skill(name, _BUNDLED_DESCRIPTION, path=_BUNDLED_IN / name / FILE)


@dataclass(frozen=True)
class SkillBudget:
    """One agent's limits on the listing. `root_of` gives the folder of skills that has a file."""

    characters: int
    count: int
    count_per_root: int
    # What gives way first: the ends of the descriptions, the whole of them, or the last skills.
    gives_up: str
    # What the host writes into each entry besides.
    extra: int
    bundled: Sequence[Skill]
    home: Path
    root_of: Callable[[Path], Path]
    paths: PathMap

    def fit(self, skills: Sequence[Skill]) -> Fit:
        """A skill with a remark depends on the host's process, so an overflow is certain only without it."""
        entries, shortened, budget = self._fitted(skills)
        fewer, cut, _ = self._fitted([each for each in skills if not each.remark])
        is_certain = None in fewer or bool(cut)
        assumed = "" if is_certain else ", if the host has what each skill requires"
        return Fit(entries, shortened, budget + assumed, is_certain, _ADVICE)

    def _fitted(self, skills: Sequence[Skill]) -> tuple[list[str | None], frozenset[int], str]:
        names = {each.name for each in skills}
        loaded = self._within_roots(skills)
        ordered = self._ordered([*loaded, *(each for each in self.bundled if each.name not in names)])
        kept, longest = self._squeezed(ordered[: self.count])
        paths = {each.path for each in kept}
        entries = [self._entry(each, longest) if each.path in paths else None for each in skills]
        shortened = frozenset(
            at for at, each in enumerate(skills) if longest is not None and len(each.description) > longest
        )
        budget = f"{self.count_per_root:,} skills in one folder (maxSkillsLoadedPerSource)"
        if longest is not None or len(kept) < min(len(ordered), self.count):
            budget = f"{self.characters:,} characters (maxSkillsPromptChars)"
            budget += f", or {longest} for a description" if longest else ""
        elif len(ordered) > self.count:
            budget = f"{self.count:,} skills (maxSkillsInPrompt)"
        return entries, shortened, budget

    def _within_roots(self, skills: Sequence[Skill]) -> list[Skill]:
        counts, kept = Counter[Path](), []
        for skill in sorted(skills, key=lambda each: str(each.path).lower()):
            counts[root := self.root_of(skill.path)] += 1
            kept += [skill] if counts[root] <= self.count_per_root else []
        return kept

    def _ordered(self, skills: list[Skill]) -> list[Skill]:
        """By name. Early releases list the host's own first, and then go by folder."""
        if self.gives_up == "skills":
            return sorted(skills, key=lambda each: (each not in self.bundled, each.path))
        return sorted(skills, key=lambda each: each.name.lower())

    def _squeezed(self, skills: list[Skill]) -> tuple[list[Skill], int | None]:
        """The skills that keep their place, and the length to which their descriptions are cut."""

        def size(number: int, longest: int | None) -> int:
            return _FRAME + sum(utf16_length(self._entry(x, longest)) + 1 for x in skills[:number])

        if size(len(skills), None) <= self.characters:
            return skills, None
        longest, room = (
            (None, self.characters) if self.gives_up == "skills" else (0, self.characters - _NOTICE)
        )
        number = bisect_right(range(1, len(skills) + 1), room, key=lambda each: size(each, longest))
        if self.gives_up == "ends":
            lengths = range(_SHORTEST, _LONGEST_SHORTENED + 1)
            fitting = bisect_right(lengths, room, key=lambda each: size(number, each))
            longest = lengths[fitting - 1] if fitting else 0
        return skills[:number], longest

    def _entry(self, skill: Skill, longest: int | None) -> str:
        path, home = str(self.paths.inside(skill.path)), self.paths.inside(self.home)
        place = f"~{path.removeprefix(str(home))}" if path.startswith(f"{home}/") else path
        fields = {"name": skill.name, "description": skill.description[:longest], "location": place}
        lines = (f"    <{tag}>{escape(text)}</{tag}>\n" for tag, text in fields.items() if text)
        return f"  <skill>\n{''.join(lines)}  </skill>{' ' * self.extra}"
