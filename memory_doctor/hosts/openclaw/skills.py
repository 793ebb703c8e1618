"""Which skills OpenClaw and Fased list."""

import re
import sys
from contextlib import suppress
from typing import Any

from memory_doctor.core.context import CheckContext
from memory_doctor.core.source import Source
from memory_doctor.core.steps import Checking
from memory_doctor.files.parsers import Malformed, dig, parse_json5
from memory_doctor.hosts.openclaw.agent_config import AgentConfig
from memory_doctor.hosts.openclaw.config import dict_of, list_of, text_of
from memory_doctor.hosts.openclaw.discovery import ClawAgent
from memory_doctor.hosts.openclaw.skill_folders import SkillFolders
from memory_doctor.hosts.openclaw.skill_listing import SkillBudget, bundled_skill
from memory_doctor.instructions.front_matter import fields_by_line, fields_of, text_in
from memory_doctor.instructions.rules import Miss
from memory_doctor.instructions.skills.listing import load_skills
from memory_doctor.instructions.skills.rules import Candidate, Skill, SkillRules, unlisted

_LARGEST_FILE, _MOST_LISTED, _MOST_PER_ROOT = 256_000, 150, 200
_HEADER = re.compile(r"---(.*?)\n---", re.DOTALL)
_WHOLE_LINES_HEADER = re.compile(r"---[ \t]*(\n.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_KEY = re.compile(r"(?m)^([\w-]+):(?!\S)")
_FREE_TEXT = ("description", "read_when", "summary")
_REQUIREMENTS = ("bins", "anyBins", "env", "config")
_VALID_YAML = "Make the frontmatter valid YAML: put quotes around a value that holds `: `, and repeat no key."


def examine_skills(ctx: CheckContext, agent: ClawAgent, setup: AgentConfig | None) -> Checking[list[Source]]:
    reader, release = _Reader(ctx, agent, setup), agent.release.skills
    rules = SkillRules(
        reader.describe,
        reader.budget().fit,
        range(release.depth + 1),
        enters_skills=release.enters_skills,
        top_hides_others=not release.enters_skills,
        inner_levels=range(sys.maxsize),
        last_wins=True,
    )
    return load_skills(ctx, rules, reader.folders.all)


class _Reader:
    """One agent's view of skills. Without a config, the defaults hold."""

    def __init__(self, ctx: CheckContext, agent: ClawAgent, setup: AgentConfig | None) -> None:
        self._ctx, self._setup, self._release = ctx, setup, agent.release.skills
        self._settings = dict_of(setup.config.get("skills")) if setup else {}
        self.folders = SkillFolders(ctx, agent, setup)

    def describe(self, file: Candidate) -> Skill | Miss:
        fields = self._unread(file) or self._fields(file.head.decode(errors="replace"))
        if isinstance(fields, Miss):
            return self._switched_off(file.name, file.name) or fields
        name, description = text_in(fields, "name") or file.name, text_in(fields, "description")
        about = self._metadata(fields)
        if miss := self._switched_off(name, text_of(about.get("skillKey")) or name):
            return miss
        if not description:
            return unlisted("it has no description")
        if text_in(fields, "disable-model-invocation").lower() in ("true", "1", "yes", "on"):
            return Miss("switched off", "disable-model-invocation leaves it to the user to call")
        if (systems := _words(about.get("os"))) and self._ctx.platform not in systems:
            return Miss("switched off", "its `os` leaves out this operating system")
        requires = about.get("always") is not True and any(dig(about, "requires", x) for x in _REQUIREMENTS)
        remark = "it is listed only if the host has what it `requires`" if requires else None
        return Skill(name, description, remark=remark)

    def budget(self) -> SkillBudget:
        setup, release = self._setup, self._release
        own = dig(setup.entry, "skillsLimits", "maxSkillsPromptChars") if setup else None
        chosen = _words(self._settings.get("allowBundled"))
        bundled = (x for x in release.bundled if (x in chosen or not chosen) and not self._switched_off(x, x))
        return SkillBudget(
            own if type(own) is int else self._limit("maxSkillsPromptChars", release.characters),
            self._limit("maxSkillsInPrompt", _MOST_LISTED),
            self._limit("maxSkillsLoadedPerSource", _MOST_PER_ROOT),
            release.gives_up,
            release.extra_per_entry,
            list(map(bundled_skill, bundled)),
            setup.install.home if setup else self._ctx.environment.home,
            self.folders.root_of,
            self._ctx.agent.paths,
        )

    def _limit(self, key: str, default: int) -> int:
        value = dig(self._settings, "limits", key)
        return value if type(value) is int and value >= 0 else default

    def _unread(self, file: Candidate) -> Miss | None:
        """Why the host does not open the file."""
        largest = self._limit("maxSkillFileBytes", _LARGEST_FILE)
        if file.entry.target and file.entry.target.size > largest:
            advice = "Move the details into other files of its folder, and refer to them."
            return unlisted(f"it has over {largest:,} bytes (skills.limits.maxSkillFileBytes)", advice)
        return self.folders.refused_link(file.entry)

    def _fields(self, text: str) -> dict[str, Any] | Miss:
        manner, text = self._release.front_matter, re.sub(r"\r\n?", "\n", text)
        if manner == "strict" and text.startswith("\ufeff"):
            return unlisted("it begins with a byte order mark", "Save it as UTF-8 without that mark.")
        found = (_WHOLE_LINES_HEADER if manner == "mended" else _HEADER).match(text.removeprefix("\ufeff"))
        if found is None:
            return unlisted("it does not begin with frontmatter between two lines of ---")
        fields = fields_of(found[1], _FREE_TEXT if manner == "mended" else ())
        if manner == "lenient":
            fields = fields_by_line(found[1]) | (fields or {})
        elif fields is None or len(keys := _KEY.findall(found[1])) > len(set(keys)):
            return unlisted("the host cannot read its frontmatter", _VALID_YAML)
        # The host takes a description that YAML makes a list or a table, such as `[beta]`, as text.
        is_text = manner == "strict" or text_in(fields, "description")
        return fields if is_text else fields | {"description": str(fields.get("description") or "")}

    def _metadata(self, fields: dict[str, Any]) -> dict[str, Any]:
        metadata = fields.get("metadata")
        if isinstance(metadata, str):
            with suppress(Malformed):
                metadata = parse_json5(metadata)
        return next(filter(None, (dict_of(dig(metadata, key)) for key in self._release.metadata_keys)), {})

    def _switched_off(self, name: str, key: str) -> Miss | None:
        if dig(self._settings, "entries", key, "enabled") is False:
            return Miss("switched off", "its entry in skills.entries is disabled")
        setup = self._setup
        allowed = setup and setup.entry.get("skills", setup.config.get("agents", "defaults", "skills"))
        if isinstance(allowed, list) and name not in allowed:
            return Miss("switched off", "the agent's list of `skills` leaves it out")
        return None


def _words(value: Any) -> list[str]:
    words = value.split(",") if isinstance(value, str) else list_of(value)
    return list(filter(None, map(text_of, words)))
