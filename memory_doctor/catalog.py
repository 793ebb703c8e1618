"""Every finding code, for `explain`, the `codes` method and the docs."""

import difflib
import importlib
import pkgutil
from functools import cache

import memory_doctor
from memory_doctor.core.code import Code, declared
from memory_doctor.errors import NotFound
from memory_doctor.text import printable


def all_codes() -> list[Code]:
    _import_every_check()
    return list(declared().values())


def code_named(name: str) -> Code:
    known = declared()
    if name not in known:
        known = {code.name: code for code in all_codes()}
    if name not in known:
        nearest = difflib.get_close_matches(name, known, n=1)
        hint = f"Did you mean {nearest[0]}?" if nearest else "`memory-doctor explain` lists them."
        raise NotFound(f"There is no finding code '{printable(name)}'. {hint}", reason="unknown_code")
    return known[name]


@cache
def _import_every_check() -> None:
    """Import the whole package, since a host declares its codes only when it is first used."""
    for module in pkgutil.walk_packages(memory_doctor.__path__, "memory_doctor."):
        importlib.import_module(module.name)
