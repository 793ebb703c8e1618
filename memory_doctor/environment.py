"""The user whose agents are diagnosed: their home folder and environment variables."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

# A config can hold these, and the file system cannot be asked about them.
_IN_NO_PATH = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")


@dataclass(frozen=True)
class Environment:
    """The user whose agents are diagnosed. `own_paths` are the doctor's, and are never read as memory."""

    home: Path
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    own_paths: tuple[Path, ...] = ()

    @classmethod
    def current(cls) -> "Environment":
        return cls(Path.home(), dict(os.environ))

    def expand(self, value: str, base: Path | None = None) -> Path:
        """An absolute path: `~` is this user's home, and a relative path starts at `base`."""
        value = _IN_NO_PATH.sub("\ufffd", value)
        if value == "~" or value.startswith("~/"):
            value = f"{self.home}{value[1:]}"
        return Path(os.path.abspath(os.path.join(base or "", value)))

    def path_in(self, variable: str) -> Path | None:
        value = self.variables.get(variable, "").strip()
        return self.expand(value) if value else None
