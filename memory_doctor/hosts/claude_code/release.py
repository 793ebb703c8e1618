"""Which release of Claude Code is modelled, and which is installed."""

import re
from contextlib import suppress
from pathlib import Path

from memory_doctor.core.context import CheckContext
from memory_doctor.files.parsers import Malformed, dig, parse_json, read_document
from memory_doctor.terms import Fields

MODELLED = "2.1.358"
_VERSION = re.compile(r"\d{1,4}\.\d{1,4}\.\d{1,6}")


def host_release(ctx: CheckContext) -> Fields:
    """The modelled release, and the installed one if it is of the two kinds that lie in the user's home."""
    config = ctx.agent.state_folder
    found = (_native(ctx) or _local(ctx, config)) if config else None
    return {"modelled": MODELLED, "found": found}


def _native(ctx: CheckContext) -> str | None:
    """The version of a native install, whose command links to a file that is named after it."""
    link = ctx.environment.home / ".local/bin/claude"
    return _version(Path(ctx.disk.real(link)).name) if ctx.disk.look(link).is_file else None


def _local(ctx: CheckContext, config: Path) -> str | None:
    manifest = config / "local/node_modules/@anthropic-ai/claude-code/package.json"
    with suppress(Malformed, OSError):
        return _version(dig(read_document(ctx.disk, manifest, parse_json), "version"))
    return None


def _version(value: object) -> str | None:
    return value if isinstance(value, str) and _VERSION.fullmatch(value) else None
