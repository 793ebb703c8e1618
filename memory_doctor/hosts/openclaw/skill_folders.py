"""Where an agent's skills lie, which of them it writes itself, and which links the host follows there."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from memory_doctor.core.context import CheckContext
from memory_doctor.files.entry import Entry
from memory_doctor.files.fence import is_within
from memory_doctor.files.parsers import Malformed, dig, parse_json, read_document
from memory_doctor.hosts.openclaw.agent_config import AgentConfig
from memory_doctor.hosts.openclaw.config import dict_of, list_of, text_of
from memory_doctor.hosts.openclaw.discovery import ClawAgent, first_id
from memory_doctor.instructions.rules import Miss, Origin
from memory_doctor.instructions.skills.rules import SkillFolder, unlisted

_REGISTRIES = (".clawhub", ".clawdhub")
# What an installer leaves in a skill's folder.
_RECEIPTS = (*_REGISTRIES, ".openclaw")


class SkillFolders:
    """The folders of one agent, with the winner of a name first."""

    def __init__(self, ctx: CheckContext, agent: ClawAgent, setup: AgentConfig | None) -> None:
        self._disk, self._agent, self._setup = ctx.disk, agent, setup
        self._release = agent.release.skills
        self.all = list(self._folders())

    def root_of(self, path: Path) -> Path:
        return next(each.path for each in self.all if is_within(path, each.path))

    def refused_link(self, file: Entry) -> Miss | None:
        """Why the host does not follow the links that lead to this SKILL.md."""
        links, real = self._release.links, self._disk.real
        root, target = self.root_of(file.path), real(file.path)
        if links == "followed":
            return None
        if links == "by folder" and not is_within(target, real(file.path.parent)):
            miss = unlisted("it is a link out of the skill's folder", "Put a copy in the link's place.")
        elif links == "by folder" and file.target and file.target.links > 1:
            return unlisted("it is a hard link", "Put a copy in the link's place.")
        elif any(is_within(target, real(each)) for each in self._link_targets(root)):
            return None
        else:
            advice = "Put a copy in the link's place, or add its target to skills.load.extraDirs."
            miss = unlisted("a link leads to it from outside the folder of skills", advice)
        if any(each.path != root and is_within(target, real(each.path)) for each in self.all):
            return Miss("shadowed", "the host takes it from the folder to which the link leads")
        return miss

    def _link_targets(self, root: Path) -> list[Path]:
        if self._release.links != "by folder" or self._setup is None:
            return [root]
        if root in (self._agent.personal_skills, self._setup.install.state / "skills"):
            return [Path("/")]
        return [root, *self._configured(self._setup, "allowSymlinkTargets")]

    def _folders(self) -> Iterator[SkillFolder]:
        agent, setup = self._agent, self._setup
        yield SkillFolder(agent.workspace / "skills", is_agents_own=self._is_written_here)
        yield SkillFolder(agent.workspace / ".agents/skills")
        if setup is None:
            return
        # The install's first agent checks what all of them share.
        shared = Origin("user", borrowed=agent.host_id != first_id(setup.config))
        yield from [SkillFolder(agent.personal_skills, shared)] if agent.personal_skills else []
        yield SkillFolder(setup.install.state / "skills", shared)
        if self._release.has_workshop:
            moved = text_of(setup.entry.get("agentDir"))
            usual = setup.install.agent_folder(agent.host_id) / "agent"
            folder = setup.environment.expand(moved, setup.install.home) if moved else usual
            yield SkillFolder(folder / "workshop-skills", Origin("user"), lambda path: True)
        yield from (SkillFolder(each, shared) for each in reversed(self._configured(setup, "extraDirs")))

    @staticmethod
    def _configured(setup: AgentConfig, key: str) -> list[Path]:
        written = filter(None, map(text_of, list_of(setup.config.get("skills", "load", key))))
        return [setup.environment.expand(each, setup.install.home) for each in written]

    def _is_written_here(self, path: Path) -> bool:
        """Whether no installer has put it there. An installed skill can have others inside it."""
        disk, root = self._disk, self._agent.workspace / "skills"
        folders = path.parents[: len(path.parts) - len(root.parts) - 1]
        return is_within(disk.real(path), disk.real(root)) and not any(
            (each.parent == root and each.name in self._locked)
            or disk.names_or_none(each).intersection(_RECEIPTS)
            for each in folders
        )

    @cached_property
    def _locked(self) -> dict[str, Any]:
        """The skills that the registry has recorded for the workspace."""
        found: dict[str, Any] = {}
        for registry in _REGISTRIES:
            with suppress(Malformed, OSError):
                lock = read_document(self._disk, self._agent.workspace / registry / "lock.json", parse_json)
                found |= dict_of(dig(lock, "skills"))
        return found
