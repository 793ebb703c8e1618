"""Recognises a `.tyran` folder. It is given by path, and never searched for."""

from pathlib import Path

from memory_doctor.core.agent import Agent
from memory_doctor.core.host import Host
from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk

KIND = "tyran"
_FOLDER = ".tyran"


def _is_state_folder(folder: Path, disk: Disk) -> bool:
    """Whether this is a .tyran folder, by its name or, for a renamed copy, by its content."""
    journals = (folder / "state" / name / "journal.jsonl" for name in disk.names_or_none(folder / "state"))
    signs = (folder / "policies" / "autonomy.yaml", *journals)
    return folder.name == _FOLDER or any(disk.look(sign).exists for sign in signs)


def _recognises(folder: Path, disk: Disk) -> bool:
    """Whether this is a .tyran folder or holds one.

    A plugin that is developed with Tyran counts as a plugin; its `.tyran` can be given by its own path.
    """
    is_plugin = disk.look(folder / ".claude-plugin").exists
    return _is_state_folder(folder, disk) or (disk.look(folder / _FOLDER).exists and not is_plugin)


def _at_path(folder: Path, name: str, environment: Environment, disk: Disk) -> list[Agent]:
    state = folder if _is_state_folder(folder, disk) else folder / _FOLDER
    return [Agent(name, KIND, state, project=state.parent)]


HOST = Host(KIND, "Tyran", _recognises, _at_path)
