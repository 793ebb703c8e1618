import ast
import importlib
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGES = ["memory_doctor", "repair_executor", "gateway"]


def python(code, *arguments):
    return subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True
    ).stdout


@pytest.mark.parametrize(
    "code",
    [
        f"import {', '.join(PACKAGES)}; dir(gateway); memory_doctor.__version__",
        "from gateway.cli.main import main; main()",
    ],
)
def test_importing_and_version_load_neither_pydantic_nor_the_writer(code):
    loaded = python(
        f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); {code}", "--version"
    ).split()
    assert "memory_doctor.version" in loaded
    assert [name for name in loaded if name.startswith(("pydantic", "repair_executor."))] == []


@pytest.mark.parametrize("name", PACKAGES)
def test_a_type_checker_sees_the_same_exports_as_a_program(name):
    package = importlib.import_module(name)
    (block,) = (
        node for node in ast.parse(Path(package.__file__).read_text()).body if isinstance(node, ast.If)
    )
    checked, starred = {}, {}
    exec(ast.unparse(block.body), checked)
    exec(f"from {name} import *", starred)
    assert checked == starred and set(package.__all__) <= set(dir(package))
    assert not any(hasattr(package, missing) for missing in ("nothing", "no.thing", "__main__"))
