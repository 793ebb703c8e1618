"""Tells from an install's config that the host runs in a container, and where the state folder is there."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from memory_doctor import limits
from memory_doctor.environment import Environment
from memory_doctor.files.disk import Disk
from memory_doctor.files.parsers import dig
from memory_doctor.hosts.openclaw.config import Config, dict_of, list_of
from memory_doctor.hosts.openclaw.installs import Install
from memory_doctor.hosts.openclaw.releases import Product
from memory_doctor.patterns import lazy_pattern

# The home folder in the makers' image, whose own Compose file mounts the user's ~/.openclaw there.
_IMAGES_HOME = Path("/home/node")
_SERVICE_FOLDERS = (".config/systemd/user", "Library/LaunchAgents")
_SECTIONS_WITH_PATHS = ("agents", "memory", "skills", "plugins")
_PATH_IN_TEXT = lazy_pattern(r"""(?<![^\s"'])~?/[^\s"']+""")


class Named(NamedTuple):
    """A path that leads into a folder with the name of a state folder."""

    state: Path
    rest: str


def named_in(path: str, product: Product) -> Named | None:
    found = re.match(rf"(/(?:.*?/)?\.(?:{'|'.join(product.names)})(?:-[^/]+)?)(?:/+|\Z)(.*)", path)
    return Named(Path(found[1]), found[2]) if found else None


def in_its_container(
    install: Install, config: Config | None, environment: Environment, disk: Disk
) -> Install:
    """The install with its container's map, or as it is if it is in none. A bad `config` is None."""
    paths = environment.paths
    if not paths.shows(install.state):
        inside = _state_inside(install, config, environment, disk)
        if inside is None and not paths:
            return install
        paths = paths.with_mount(str(inside or f"~/.{install.product.kind}"), install.state)
    return replace(install, paths=paths, home=paths.outside(paths.home), by_path=True)


def _paths_in(install: Install, config: Config | None, disk: Disk) -> Iterator[str]:
    """The strings of the config, and then of QMD's, which the host writes with absolute paths."""
    if config is None:  # perhaps for an $include by its path in the container
        yield from _paths_in_text(install.config, disk)
        return
    for section in _SECTIONS_WITH_PATHS:
        yield from _strings_in(config.get(section))
    if config.get("memory", "backend") == "qmd":
        for host_id in sorted(disk.names_or_none(install.state / "agents")):
            for name in ("qmd/index.yml", "index.yml"):
                yield from _paths_in_text(install.agent_folder(host_id) / "qmd/xdg-config" / name, disk)


def _paths_in_text(file: Path, disk: Disk) -> list[str]:
    return _PATH_IN_TEXT.findall(disk.start_of(file, limits.CONFIG_BYTES).decode(errors="replace"))


def _strings_in(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        each = pending.pop()
        if isinstance(each, str):
            yield each
        elif isinstance(each, dict | list):
            pending += reversed(each.values() if isinstance(each, dict) else each)


def _state_inside(
    install: Install, config: Config | None, environment: Environment, disk: Disk
) -> Path | None:
    """The other path under which the config names the folder that it lies in, if it plainly does."""
    paths = _absolute(install, _paths_in(install, config, disk))
    named = [found for path in paths if (found := named_in(path, install.product))]
    folders = dict.fromkeys(each.state for each in named)
    if not folders or any(disk.real(each) == disk.real(install.state) for each in folders):
        return None
    if environment.paths:  # the user has said that it is a container
        return next(iter(folders))
    for folder in folders:
        rests = (each.rest for each in named if each.state == folder and each.rest)
        if _is_another_name(install, folder, rests, disk):
            is_here = _runs_here(install, folder, environment, disk) or _works_here(install, config, disk)
            return None if is_here else folder
    return None


def _absolute(install: Install, written: Iterable[Any]) -> list[str]:
    own = Environment(install.home)
    return [
        str(own.expand(each)) for each in written if isinstance(each, str) and each.startswith(("/", "~/"))
    ]


def _works_here(install: Install, config: Config | None, disk: Disk) -> bool:
    """Whether all the workspaces that the config names are folders of this machine, outside any install."""
    agents = dict_of(config.get("agents")) if config else {}
    entries = [agents.get("defaults"), *list_of(agents.get("list")), *dict_of(agents.get("entries")).values()]
    workspaces = _absolute(install, (dig(each, "workspace") for each in entries))
    return bool(workspaces) and all(
        disk.look(each).is_directory and not named_in(each, install.product) for each in workspaces
    )


def _is_another_name(install: Install, folder: Path, rests: Iterator[str], disk: Disk) -> bool:
    """Whether a folder stands for the state folder, and not for a place that the host uses besides."""
    has_its_name = folder.name == install.state.name
    if disk.look(folder).target:
        return has_its_name and disk.look(folder / install.config.name).exists and install.by_path
    # What lies in the state folder counts last, so that the answer outlasts a deleted workspace.
    return (
        has_its_name
        or disk.look(folder.parent).target is None
        or any(disk.look(install.state / rest).exists for rest in rests)
    )


def _runs_here(install: Install, folder: Path, environment: Environment, disk: Disk) -> bool:
    """Whether the host runs on this machine. The config then names a former home, which is a real fault."""
    kind = install.product.kind
    services = (disk.names_or_none(install.state.parent / each) for each in _SERVICE_FOLDERS)
    if any(name.startswith((f"{kind}-gateway", f"ai.{kind}.")) for names in services for name in names):
        return True
    if install.by_path and install.state.parent != install.home:
        return False
    programs = filter(os.path.isabs, environment.variables.get("PATH", "").split(os.pathsep))
    is_the_images = folder.parent == _IMAGES_HOME != install.home
    return not is_the_images or any(disk.look(Path(each, kind)).is_file for each in programs)
