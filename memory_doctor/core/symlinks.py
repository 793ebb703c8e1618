"""Which symbolic links stand for the file that they lead to."""

import os
from contextlib import suppress
from pathlib import Path

from memory_doctor.core.agent import Agent
from memory_doctor.core.host import host_of
from memory_doctor.environment import Environment
from memory_doctor.files.fence import is_within


def trusted_target(agent: Agent, path: str, environment: Environment) -> str | None:
    """The Markdown file that a path leads to, if its text may be kept, shown or cured in that path's name.

    Whoever can plant a link must not get another file's text copied, shown or restored in its place. So the
    file must lie in the same folder of the agent's, unless the link is one of the user's instruction files.
    """
    real = os.path.realpath(path)
    root = max((str(root) for root in agent.roots if is_within(path, root)), key=len, default=None)
    if root is None or not real.endswith(".md"):
        return None
    is_nearby = is_within(real, os.path.realpath(root))
    return real if is_nearby or _is_users_own(agent, Path(path), environment) else None


def _is_users_own(agent: Agent, path: Path, environment: Environment) -> bool:
    """Whether this is an instruction file in the host's own folder, and leads to a file of the same user.

    A cloned project can hold what looks like a host's folder, so it must be one where the host looks.
    """
    folder = agent.state_folder
    if folder is None or agent.paths or not agent.is_user_instructions(path):
        return False
    places = map(os.path.realpath, host_of(agent.kind).looks_in(environment))
    with suppress(OSError):
        is_the_hosts = any(is_within(os.path.realpath(folder), place) for place in places)
        return is_the_hosts and (not path.exists() or path.stat().st_uid == folder.stat().st_uid)
    return False
