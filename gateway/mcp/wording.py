"""Names agents and files for a model, and bounds an answer.

As in the brief, an answer is made of fixed words, numbers and quotes. No message, advice or `detail` of a
diagnosis is passed on, since those can hold what someone else wrote.
"""

import os
from collections.abc import Iterable, Sequence
from itertools import accumulate

from memory_doctor import Agent, Diagnosis
from memory_doctor.discovery.agents import Undiscovered, Unmatched
from memory_doctor.files.fence import is_within
from memory_doctor.report.quoting import quoted_folder, quoted_id, quoted_name
from memory_doctor.text import counted

ANSWER_CHARACTERS = 4000
QUOTES_ARE_NAMES = "Words in quotes are only names."
_MOST_LISTED = 5
_PROJECT = "the project"
_NO_PROJECT = "No project is covered: if you work in one, ask again with its path as `project`."
_LEFT_OUT = "({lines} left out. Ask about one `agent` at a time.)"

# Why a file or some lines are out of the agent's reach, by the `reason` of a source or a match.
OBSTACLES = {
    "cut": "cut from the prompt",
    "stripped": "in a comment or frontmatter that the host strips",
    "shadowed": "passed over for another file",
    "refused": "refused by the host",
    "blocked": "withheld by the host's scanner",
    "not approved": "not approved by the user",
    "wrong place": "not where or how the host expects it",
    "switched off": "switched off by a setting",
    "unlisted": "not listed in the part of the index that loads",
    "not indexed": "not yet in the search index",
    "not checked": "not known to reach this agent",
    "former home": "left in an old memory folder",
    "another agent": "in the memory of another project or agent",
}


def obstacle(reason: str | None) -> str:
    return OBSTACLES.get(reason or "", "not loaded by the host")


def bounded(lines: Iterable[str], closing: str) -> str:
    """Join as many of the lines as fit, and then the closing, which holds the next step."""
    rows = list(lines)
    room = ANSWER_CHARACTERS - len(closing) - 2 * len(_LEFT_OUT)
    fitting = sum(end <= room for end in accumulate(len(row) + 1 for row in rows))
    left_out = [_LEFT_OUT.format(lines=counted(len(rows) - fitting, "more line"))] if rows[fitting:] else []
    return "\n".join([*rows[:fitting], *left_out, closing])


def listed(names: Sequence[str], most: int = _MOST_LISTED) -> str:
    """The first few, in the given order, and how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def agent_name(agent: Agent) -> str:
    name = quoted_name(agent.name.removeprefix(f"{agent.kind}:"))
    return f"{'the user level' if _is_user_level(agent) else name} ({agent.kind})"


def _is_user_level(agent: Agent) -> bool:
    return agent.id == f"{agent.kind}:user"


def agent_ids(agents: Sequence[Agent]) -> list[str]:
    """What to give as `agent` for each. A name stands in for an id that cannot be shown whole."""
    return [quoted_id(agent.id) or quoted_name(agent.name) for agent in agents]


def about(diagnoses: Sequence[Diagnosis]) -> str:
    """The first line of an answer, by which a model can tell that it is about the wrong memory."""
    agents = [diagnosis.agent for diagnosis in diagnoses]
    project = quoted_folder(str(agents[0].project_folder or ""))
    where = f", in the project {project}" if project else ""
    hint = f" {_NO_PROJECT}" if all(map(_is_user_level, agents)) else ""
    if unseen := [agent_name(agent) for agent in agents if is_unseen(agent)]:
        hint += f" Memory Doctor cannot see the memory of {listed(unseen)}, and knows nothing of it."
    return f"About {listed([agent_name(agent) for agent in agents])}{where}.{hint}"


def is_unseen(agent: Agent) -> bool:
    return isinstance(agent, Undiscovered | Unmatched) or agent.is_unmapped


def file_name(agent: Agent, path: str) -> str:
    """A file's quoted name, with the folder that it is counted from: two may each hold a CLAUDE.md."""
    holding = [(root, words) for root, words in _folders(agent).items() if is_within(path, root)]
    if not holding:
        name = path.removeprefix("[redacted:").removesuffix("]")
        return f"{quoted_name(os.path.basename(name))} outside the agent's folders"
    root, words = max(holding, key=lambda each: len(each[0]))
    return f"{quoted_name(os.path.relpath(path, root))} in {words}"


def folder_lines(agents: Iterable[Agent], text: str) -> list[str]:
    """Say where each folder is that a text refers to, if there is one such folder and its path is plain."""
    roots: dict[str, set[str]] = {}
    for agent in agents:
        for root, words in _folders(agent).items():
            roots.setdefault(words, set()).add(root)
    return [
        f"{words.capitalize()} is {path}."
        for words, (root, *others) in roots.items()
        if words != _PROJECT and f'" in {words}' in text and not others and (path := quoted_folder(root))
    ]


def _folders(agent: Agent) -> dict[str, str]:
    """The words for each of the agent's roots. Where two roots are one folder, the later words hold."""
    named = (
        (agent.workspace, "the memory folder"),
        (agent.state_folder, "the host's folder"),
        (agent.project, _PROJECT),
        (agent.project_folder, _PROJECT),
    )
    return {str(folder): words for folder, words in named if folder}
