"""How the two products, and the generations of each, differ."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Product:
    kind: str
    # Earlier names of the product, which still name state folders, config files and variables.
    former_names: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return (self.kind, *self.former_names)

    def variable(self, suffix: str) -> str:
        return f"{self.kind.upper()}_{suffix}"


OPENCLAW = Product("openclaw", ("clawdbot", "moldbot", "moltbot"))
FASED = Product("fased")


@dataclass(frozen=True)
class SkillHandling:
    """How a generation finds, reads and lists skills."""

    # The host's own skills that are listed on a plain Linux machine.
    bundled: tuple[str, ...]
    characters: int = 18_000
    # What gives way first in a full listing: the ends of the descriptions, the whole of them, or skills.
    gives_up: Literal["ends", "descriptions", "skills"] = "ends"
    # The characters of what an entry holds besides the name, the description and the path.
    extra_per_entry: int = 0
    depth: int = 6
    enters_skills: bool = False
    # Broken YAML is refused, or has its free text put in quotes, or is read line by line.
    front_matter: Literal["strict", "mended", "lenient"] = "mended"
    # With "by folder", a SKILL.md must stay in its folder, and some roots let that folder lie anywhere.
    links: Literal["followed", "within the root", "by folder"] = "by folder"
    metadata_keys: tuple[str, ...] = ("openclaw", "clawdbot")
    has_workshop: bool = False
    # Whether ~/.agents/skills counts only with the usual state folder.
    keeps_profiles_apart: bool = False


_FIRST_SKILLS = ("healthcheck", "node-connect", "skill-creator", "tmux", "weather")
_LATER_SKILLS = (
    *_FIRST_SKILLS,
    *("browser-automation", "canvas", "clawhub", "diagram-maker", "meme-maker", "node-inspect-debugger"),
    *("notion", "python-debugpy", "spike", "taskflow", "taskflow-inbox-triage"),
)
_CURRENT_SKILLS = (
    *_LATER_SKILLS,
    *("add-model-provider", "cloud-image-bake", "configure-channel", "control-ui", "diagnose-gateway"),
    "visualize",
)


@dataclass(frozen=True)
class Release:
    # The version from which these rules were taken.
    modelled: str
    prompt_files: tuple[str, ...]
    total_budget: int
    # Whether the note that marks a cut is paid for out of the file's own limit.
    cut_fits_limit: bool
    lowercase_memory: Literal["loaded", "fallback", "ignored"]
    indexed_roots: tuple[str, ...]
    # Whether the index shares the agent's database with credentials and conversations.
    index_in_agent_database: bool
    hook_rule: Literal["flag", "flag or entry", "allowlist"]
    skills: SkillHandling
    # True where the rules were never compared with the running host.
    source_only: bool | None = None
    allowlist_beats_slot: bool = False
    # Whether an agent's own entry can set the prompt's limits.
    has_limits_per_agent: bool = False
    has_qmd: bool = True
    # Whether a prompt file is refused for being a link, even to a file inside the workspace.
    refuses_linked_files: bool = False
    # Whether the prompt says why a file was refused, and not that it is missing.
    explains_refusals: bool = False
    # Whether USER.md has a small fixed limit of its own.
    caps_user_file: bool = False
    # Whether a missing USER.md is passed over, without a line in the prompt that says so.
    user_file_is_optional: bool = False
    # Whether the first of several agents is the default one when none is marked.
    first_agent_is_default: bool = True
    # Whether the default workspace lies in the state folder, wherever that has been moved.
    workspace_follows_state_folder: bool = False
    # Whether the host takes a MEMORY.md or memory/ as proof that onboarding is over.
    guards_onboarding: bool = True
    # Whether BOOTSTRAP.md is left out once set-up is complete, and HEARTBEAT.md while the heartbeat is off.
    withholds_idle_files: bool = False
    # Whether the prompt shows its files sorted by name, and not in the order in which they use the budget.
    sorts_prompt: bool = False
    # Whether MEMORY.md is left out of group chats.
    keeps_memory_from_groups: bool = False

    @property
    def memory_files(self) -> tuple[str, ...]:
        return ("MEMORY.md",) if self.lowercase_memory == "ignored" else ("MEMORY.md", "memory.md")


_ALL_PROMPT_FILES = (
    "AGENTS.md",
    "SOUL.md",
    "TOOLS.md",
    "IDENTITY.md",
    "USER.md",
    "HEARTBEAT.md",
    "BOOTSTRAP.md",
)

EARLY = Release(
    modelled="2026.3.13",
    prompt_files=_ALL_PROMPT_FILES,
    total_budget=150_000,
    cut_fits_limit=False,
    lowercase_memory="fallback",
    indexed_roots=("MEMORY.md", "memory.md"),
    index_in_agent_database=False,
    hook_rule="flag",
    skills=SkillHandling(
        _FIRST_SKILLS,
        30_000,
        "skills",
        depth=1,
        enters_skills=True,
        front_matter="strict",
        links="within the root",
        metadata_keys=("openclaw",),
    ),
)
MIDDLE = Release(
    modelled="2026.6.11",
    prompt_files=_ALL_PROMPT_FILES,
    total_budget=60_000,
    cut_fits_limit=True,
    lowercase_memory="ignored",
    indexed_roots=("MEMORY.md",),
    index_in_agent_database=True,
    hook_rule="flag or entry",
    skills=SkillHandling(_LATER_SKILLS, gives_up="descriptions", extra_per_entry=47, front_matter="lenient"),
    has_limits_per_agent=True,
    withholds_idle_files=True,
    sorts_prompt=True,
)
CURRENT = replace(
    MIDDLE,
    modelled="2026.9.6",
    keeps_memory_from_groups=True,
    prompt_files=tuple(name for name in _ALL_PROMPT_FILES if name not in ("TOOLS.md", "HEARTBEAT.md")),
    indexed_roots=("MEMORY.md", "USER.md"),
    hook_rule="allowlist",
    skills=SkillHandling(_CURRENT_SKILLS, has_workshop=True, keeps_profiles_apart=True),
    has_qmd=False,
    refuses_linked_files=True,
    explains_refusals=True,
    caps_user_file=True,
    user_file_is_optional=True,
    first_agent_is_default=False,
    workspace_follows_state_folder=True,
)
FASED_RELEASE = replace(
    EARLY,
    modelled="0.1.76",
    source_only=True,
    lowercase_memory="loaded",
    allowlist_beats_slot=True,
    guards_onboarding=False,
    skills=replace(EARLY.skills, links="followed", metadata_keys=("fased",)),
)

# From this release on, an index without metadata pauses search. Earlier ones rebuild it unasked.
FIRST_TO_PAUSE = (2026, 6, 1)
FIRST_MIDDLE = (2026, 6, 9)
FIRST_CURRENT = (2026, 8, 1)
