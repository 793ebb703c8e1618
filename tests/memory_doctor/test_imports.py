"""Import cycles through a package's own `__init__`, which import-linter's contracts do not see."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import gateway


def test_no_module_imports_itself_by_any_route():
    graph = grimp.build_graph("memory_doctor", "repair_executor", "gateway", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    # Sorting raises CycleError, which names the modules of a cycle.
    assert "memory_doctor.engine" in list(TopologicalSorter(imports).static_order())


def test_the_gateway_does_not_reach_into_a_diagnosis():
    sources = Path(gateway.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if re.search(r"diagnosis\.results\b", path.read_text())] == []
