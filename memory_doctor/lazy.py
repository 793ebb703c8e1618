"""Lets a package import what it exports on first use, so that importing the package itself is quick."""

import sys
from collections.abc import Callable, Mapping, Sequence


def lazy_exports(
    package: str, names_by_module: Mapping[str, Sequence[str]]
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """Return the package's `__getattr__` and `__dir__`, which serve these names.

    Modules are named relative to the package. A type checker cannot follow this, so the package
    also imports the same names under `TYPE_CHECKING`.
    """
    module_of = {name: f"{package}.{module}" for module, names in names_by_module.items() for name in names}
    namespace = vars(sys.modules[package])

    def load(name: str) -> object:
        if name not in module_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        # `importlib.import_module` would hide the import from `-X importtime`.
        namespace[name] = getattr(__import__(module_of[name], fromlist=[name]), name)
        return namespace[name]

    return load, lambda: sorted({*namespace, *module_of})
