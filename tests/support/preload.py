"""Does once, in the process that `warm` forks from, what each command would otherwise do at its start."""

import gc
import importlib
import pkgutil

import pydantic

import gateway
import memory_doctor
import repair_executor
from memory_doctor import patterns
from memory_doctor.files import parsers
from memory_doctor.secrets.detect import mask_secrets

_LIBRARIES = ("pytest", "tests.support.warm", "dulwich.repo", "filelock", "uvloop", "wcmatch.glob")
# The first runs the command. Few tests need the second, whose libraries would slow every fork down.
_LEFT_OUT = ("gateway.__main__", "gateway.mcp.protocol", "gateway.server.http.mcp")


def _import_all():
    packages = (gateway, memory_doctor, repair_executor)
    ours = (each.name for top in packages for each in pkgutil.walk_packages(top.__path__, f"{top.__name__}."))
    for name in (*_LIBRARIES, *ours):
        if name not in _LEFT_OUT:
            importlib.import_module(name)


def _build(model):
    for each in model.__subclasses__():
        if each.__module__.partition(".")[0] in ("gateway", "memory_doctor", "repair_executor"):
            each.model_rebuild(raise_errors=False)
            _build(each)


_import_all()
_build(pydantic.BaseModel)
parsers.parse_json5("{}")
parsers.parse_yaml("{}")
mask_secrets("/a/path/with/1ong/Runs/tHat/could/be/a/key")
for each in gc.get_objects():
    if type(each) is patterns._LazyPattern:
        each.search  # noqa: B018 (compiles it)
gc.collect()
gc.freeze()  # so that no child's collector goes through all this, and copies every page
