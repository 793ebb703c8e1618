"""Lets a package import what it exports on first use, so that importing the package itself is quick."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence


def lazy_exports(
    package: str, names_by_module: Mapping[str, Sequence[str]]
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """Return the package's `__getattr__` and `__dir__`, which serve these names and its submodules.

    Modules are named relative to the package. A type checker cannot follow this, so the package
    also imports the same names under `TYPE_CHECKING`.
    """
    module_of = {name: module for module, names in names_by_module.items() for name in names}
    namespace = vars(sys.modules[package])

    def load(name: str) -> object:
        if name in module_of:
            namespace[name] = getattr(_import(f"{package}.{module_of[name]}"), name)
            return namespace[name]
        if _is_public(name) and any(_holds(folder, name) for folder in namespace["__path__"]):
            return _import(f"{package}.{name}")
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    def list_names() -> list[str]:
        from pkgutil import iter_modules

        submodules = (module.name for module in iter_modules(namespace["__path__"]))
        return sorted({*namespace, *module_of, *filter(_is_public, submodules)})

    return load, list_names


def _import(module: str) -> object:
    """Import a module as a statement would. `importlib.import_module` would hide it from `-X importtime`."""
    __import__(module)
    return sys.modules[module]


def _is_public(name: str) -> bool:
    """Whether a submodule of this name may be imported unasked. Importing `__main__` would run it."""
    return name.isidentifier() and not name.startswith("_")


def _holds(folder: str, module: str) -> bool:
    return any(os.path.isfile(f"{folder}/{module}{end}") for end in (".py", "/__init__.py"))
