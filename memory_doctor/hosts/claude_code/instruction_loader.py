"""Follows the host from an instruction file through its imports, and records the fate of each file."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from memory_doctor.checks.content import SCAN_LIMIT
from memory_doctor.checks.links import LINK_DEAD, dead_links
from memory_doctor.checks.load import IGNORED
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Obstacle, Source
from memory_doctor.core.steps import Outcome, Skip
from memory_doctor.hosts.claude_code.body import swallowed, too_large
from memory_doctor.hosts.claude_code.import_mending import file_spelt_otherwise
from memory_doctor.hosts.claude_code.imports import Mention, is_importable
from memory_doctor.hosts.claude_code.instruction_file import MOST_MENTIONS, contents_of, note_of
from memory_doctor.hosts.claude_code.instruction_policy import APPROVAL, Policy
from memory_doctor.notes.links import Link, leads_somewhere
from memory_doctor.patterns import lazy_pattern

_MOST_IMPORT_LEVELS = 4
_MOST_FILES = 2000
# In all of an agent's files together, since each costs several look-ups on the disk.
_MOST_FOLLOWED = 3000
_TOO_MANY = SCAN_LIMIT.advising("Use fewer instruction files and imports.")
# The host forgives these after a name that ends in .md, and after no other.
_CLOSING_PUNCTUATION = ".,:;!?)]}"
# `@handle`, `@example.com`, `@scope/package` and `@/alias` are no imports.
_PATH = lazy_pattern(r"(?:\.{1,2}|~)/.*|[^@]*\.(?:md|mdc|mdx|txt|json|ya?ml|toml|rst)", re.IGNORECASE)
_IN_A_FOLDER = lazy_pattern(r"([\w.-]+)/.*\.\w{1,5}")
_PROSE_AFTER = lazy_pattern(r"#.*|[，。；：、）].*|(?<![.,;:!?)\]*\"'])[.,;:!?)\]*\"']+\Z")
_LEADING_PATH = lazy_pattern(r"[\w ./~-]*\.[A-Za-z0-9]+")
PROSE_SUFFIXES = (".md", ".mdc", ".mdx", ".markdown", ".txt")

_APPROVE = (
    f"Move the file into the project, or set {APPROVAL} to true for this project in ~/.claude.json. "
    "Claude Code asks for that approval only once."
)


@dataclass(frozen=True)
class Origin:
    """How the host comes to a file."""

    # The user's and the organisation's files may import from anywhere, and no setting excludes the latter.
    trusted: bool = False
    managed: bool = False
    borrowed: bool = False
    # In a rule, and in what it imports, `paths` puts the file off until a matching file is read.
    is_rule: bool = False
    # The real paths of the files that import this one, outermost first.
    importers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Miss:
    """Why a file is not loaded by one route. It counts only if no other route loads the file."""

    reason: Obstacle
    detail: str
    # None where it is plainly meant so.
    advice: str | None = None
    is_common: bool = False
    # The text after the `@` of an import that only its punctuation keeps from loading.
    written: str | None = None


class Loader:
    """Collects the sources of one agent, and what is wrong with them. The host takes each file once."""

    def __init__(self, ctx: CheckContext, policy: Policy) -> None:
        self._ctx, self._disk, self.policy = ctx, ctx.disk, policy
        self._taken: dict[str, Source] = {}
        self._seen: set[str] = set()
        self._followed = 0
        self.anchors: dict[str, Path] = {}
        self._missed: dict[str, tuple[Path, Miss, bool]] = {}
        self._complaints: list[tuple[str, Problem]] = []
        self._outcomes: dict[Outcome, None] = {}
        # The real paths of the files that put text in the prompt, with its digest where it was read.
        self.filled: dict[str, str | None] = {}

    def load(self, path: Path, origin: Origin) -> list[Source]:
        """The file, and then what it imports, depth first."""
        entry = self._disk.look(path)
        if entry.is_link and entry.target is None and not origin.borrowed:
            self.report(Problem(LINK_DEAD, "This instruction file is a link that leads to no file.", path))
        if not entry.is_file or (real := self._disk.real(path)) in self._seen:
            return []
        if not origin.managed and (
            self.policy.excludes(path) or (origin.is_rule and self.policy.excludes(real))
        ):
            self.miss(path, Miss("switched off", "claudeMdExcludes matches it"), origin)
            return []
        if not origin.trusted and (rule := self.policy.rule_against(path)):
            detail = f"rule {rule.number} of permissions.deny in {rule.file.name} forbids reading it"
            advice = "Narrow that rule, unless the file is meant to stay out of the prompt."
            self.miss(path, Miss("switched off", detail, advice), origin)
            return []
        if len(self._taken) >= _MOST_FILES:
            self._give_up("instruction files", _MOST_FILES)
            return []
        source, mentions = self._read(path, real, origin)
        self._seen.add(real)
        new = []
        if real not in self._taken or (self._taken[real].fate, source.fate) == ("on_demand", "loaded"):
            self._taken[real] = source._replace(borrowed=origin.borrowed)
            self.anchors[source.path] = self._anchor(path, real, origin)
            new.append(self._taken[real])
        inner = replace(origin, importers=(*origin.importers, real))
        followed = mentions[: _MOST_FOLLOWED - self._followed]
        self._followed += len(followed)
        if len(followed) < len(mentions):
            self._give_up("imports", _MOST_FOLLOWED)
        return [*new, *(each for mention in followed for each in self._follow(path, mention, inner))]

    def start_over(self) -> None:
        """Follow imports afresh, as the host does for AGENTS.md. What is in the prompt is not added again."""
        self._seen.clear()

    def has_text(self, path: Path) -> bool:
        """Whether the host took this file and found text in it, even if a path rule then put it off."""
        source = self._taken.get(real := self._disk.real(path))
        return real in self.filled or (source is not None and source.fate == "on_demand")

    def is_final(self, source: Source) -> bool:
        """False for a file that a path rule put off, and that was loaded after all."""
        return self._taken[self._disk.real(source.path)] is source

    def _anchor(self, path: Path, real: str, origin: Origin) -> Path:
        """The folder that the host files a source under: that of the outermost importer that it can trace."""
        file = real if origin.is_rule else str(path)
        for importer in reversed(origin.importers):
            file = importer
            if importer not in self.filled:
                break
        return Path(str(Path(file).parent).partition("/.claude/rules")[0].removesuffix("/.claude"))

    def miss(self, path: Path, miss: Miss, origin: Origin, at: tuple[Path, int] | None = None) -> None:
        """Record a file that this route does not load. `at` is the import that fails."""
        real = self._disk.real(path)
        self._missed.setdefault(real, (path, miss, origin.borrowed))
        entry = self._disk.look(path)
        if miss.advice and not origin.borrowed and entry.target and entry.target.size:
            code = (IGNORED.as_info() if miss.is_common else IGNORED).advising(miss.advice)
            if at:
                message = f"The import on this line does not load {path.name}: {miss.detail}."
                meant = path if miss.written else None
                self._complaints.append(
                    (real, Problem(code, message, *at, key=path.name, meant=meant, written=miss.written))
                )
            else:
                self._complaints.append(
                    (real, Problem(code, f"{path.name} is not loaded: {miss.detail}.", path))
                )

    def may_leave_project(self, path: Path, origin: Origin, at: tuple[Path, int] | None = None) -> bool:
        """Whether the host follows an import or a rule's link to this place. If not, that is recorded."""
        if origin.trusted or not self.policy.is_external(path) or self.policy.approves_external:
            return True
        if self.policy.approves_external is None:
            self.report(Skip("files from outside the project", ".claude.json cannot be read", blocked=True))
            self.miss(
                path, Miss("not checked", "its approval is in .claude.json, which cannot be read"), origin
            )
        else:
            detail = "it lies outside the start folder, and such files are not approved for this project"
            self.miss(path, Miss("not approved", detail, _APPROVE), origin, at)
        return False

    def missed(self) -> list[Source]:
        """The files that no route loads."""
        left = [each for real, each in self._missed.items() if real not in self._taken][:_MOST_FILES]
        return [
            Source(
                str(path), "instructions", "never", miss.reason, detail=miss.detail, borrowed=borrowed
            )._replace(note=note_of(self._ctx, path, loads=False))
            for path, miss, borrowed in left
        ]

    def outcomes(self) -> list[Outcome]:
        return [*self._outcomes, *(problem for real, problem in self._complaints if real not in self._taken)]

    def report(self, *outcomes: Outcome) -> None:
        self._outcomes.update(dict.fromkeys(outcomes))

    def _give_up(self, what: str, most: int) -> None:
        self.report(
            Skip(f"further {what}", f"there are over {most:,}", blocked=True),
            Problem(_TOO_MANY, f"There are over {most:,} {what}. The rest were not read.", key=what),
        )

    def _read(self, path: Path, real: str, origin: Origin) -> tuple[Source, tuple[Mention, ...]]:
        note = note_of(self._ctx, path, loads=True)
        if note and (refusal := too_large(note)):
            return Source.measured(refusal, "instructions", note), ()
        if note is None or note.facts is None:
            self.filled[real] = None
            if note:
                return Source.of(note, "instructions", "never", "not checked", "it cannot be read"), ()
            if not origin.borrowed:
                self.report(
                    Skip(f"the text of {path.name}", "it may hold keys, or is not this agent's to read")
                )
            return Source(str(path), "instructions", "loaded"), ()
        contents = contents_of(self._ctx, note)
        if contents.swallowed_line and not origin.borrowed and path.suffix == ".md":
            self.report(swallowed(path, contents.swallowed_line))
        if len(contents.mentions) >= MOST_MENTIONS:
            message = f"Imports beyond the first {MOST_MENTIONS:,} in this file were not followed."
            self.report(Problem(_TOO_MANY, message, path, key="imports"))
        if origin.is_rule and contents.has_paths:
            source = Source.of(note, "instructions", "on_demand", "path rule")
        else:
            source = Source.of(note, "instructions", "loaded")
            self.filled |= {real: contents.digest} if contents.digest else {}
        return source._replace(stripped=contents.stripped), contents.mentions

    def _follow(self, importer: Path, mention: Mention, origin: Origin) -> list[Source]:
        base, at = Path(origin.importers[-1]).parent, (importer, mention.line)
        bare = mention.target.rstrip(_CLOSING_PUNCTUATION)
        spellings = (mention.target, bare if bare.lower().endswith(".md") else "")
        path = self._first_file(base, *spellings) if mention.form != "lookalike" else None
        if path is None:
            if mention.form != "code":
                self._explain_failure(importer, base, mention, origin)
        elif self._disk.real(path) in origin.importers:
            if not origin.borrowed and self._disk.real(path) != origin.importers[-1]:
                message = f"The import on this line leads back to {path.name}, which is loaded only once."
                code = IGNORED.as_info().advising("Remove the import. No text is lost by it.")
                self.report(Problem(code, message, *at, key="cycle"))
        elif not is_importable(path):
            advice = "Give the file the suffix .md or .txt, and correct the import."
            is_common = path.suffix not in PROSE_SUFFIXES
            miss = Miss("refused", "the host imports no file with that suffix", advice, is_common)
            self.miss(path, miss, origin, at)
        elif len(origin.importers) > _MOST_IMPORT_LEVELS:
            advice = "Import the file from one that is nearer to CLAUDE.md."
            self.miss(path, Miss("refused", "imports go only four levels deep", advice), origin, at)
        elif self.may_leave_project(path, origin, at):
            return self.load(path, origin)
        return []

    def _explain_failure(self, importer: Path, base: Path, mention: Mention, origin: Origin) -> None:
        """Report an import that was meant for a file which exists, or that leads nowhere."""
        target, at = _PROSE_AFTER.sub("", mention.target), (importer, mention.line)
        leading = _LEADING_PATH.match(target)
        if meant := self._first_file(base, target, leading[0] if leading else ""):
            if mention.form == "lookalike":
                detail = "an import needs a space before its @, and an ASCII character or ./ after it"
            else:
                detail = "the characters after the file's name become part of the path"
            advice = "Write the import as @./path, with a space or a line break on each side."
            is_common = not is_importable(meant) or (mention.form == "lookalike" and meant.suffix != ".md")
            written = None if is_common else mention.target
            self.miss(meant, Miss("refused", detail, advice, is_common, written), origin, at)
        elif mention.form == "prose" and self._is_path(target, base):
            if meant := self._first_file(importer.parent, target):
                detail = "the importing file is a link, and its imports start from the folder of its target"
                advice = "Write the import's path from the folder that the link leads to."
                self.miss(meant, Miss("wrong place", detail, advice), origin, at)
            elif not origin.borrowed and not leads_somewhere(
                self._disk, self._ctx.environment, target, [base]
            ):
                (dead,) = dead_links(str(importer), [Link(target, mention.line)], "An import")
                meant = file_spelt_otherwise(self._disk, self._ctx.environment.expand(target, base))
                self.report(replace(dead, meant=meant, written=target))

    def _first_file(self, base: Path, *targets: str) -> Path | None:
        paths = (self._ctx.environment.expand(target, base) for target in targets if target)
        return next((path for path in paths if self._disk.look(path).is_file), None)

    def _is_path(self, target: str, base: Path) -> bool:
        """`@src/types.ts` could be a package's, unless there is a folder `src`."""
        in_folder = _IN_A_FOLDER.fullmatch(target)
        is_known = _PATH.fullmatch(target) or (
            in_folder and self._disk.look(base / in_folder[1]).is_directory
        )
        return bool(is_known) and not any(sign in target for sign in "<{*$")
