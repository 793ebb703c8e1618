"""The user whose agents are diagnosed: their home folder and environment variables."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from memory_doctor.path_map import PathMap

# A config can hold these, and the file system cannot be asked about them.
_IN_NO_PATH = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")


@dataclass(frozen=True)
class Environment:
    """The user whose agents are diagnosed. `own_paths` are the doctor's, and are never read as memory."""

    home: Path
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    own_paths: tuple[Path, ...] = ()
    # The folders of the container that the host runs in, if it does.
    paths: PathMap = field(default_factory=PathMap)

    @classmethod
    def current(cls) -> "Environment":
        return cls(Path.home(), dict(os.environ))

    def inside(self, paths: PathMap) -> "Environment":
        """The environment of a host in this container, whose home folder is not the user's."""
        if not paths:
            return self
        variables = {**self.variables, "HOME": paths.home}
        return replace(self, home=paths.outside(paths.home), variables=variables, paths=paths)

    def expand(self, value: str, base: Path | None = None) -> Path:
        """Where a path that the host reads lies on this machine. A relative one starts at `base`."""
        if not (paths := self.paths):
            return _absolute(value, self.home, base)
        return paths.outside(_absolute(value, paths.home, base and paths.inside(base)))

    def path_in(self, variable: str) -> Path | None:
        value = self.variables.get(variable, "").strip()
        return _absolute(value, self.home, None) if value else None


def _absolute(value: str, home: Path | str, base: Path | None) -> Path:
    value = _IN_NO_PATH.sub("\ufffd", value)
    if value == "~" or value.startswith("~/"):
        value = f"{home}{value[1:]}"
    return Path(os.path.abspath(os.path.join(base or "", value)))
