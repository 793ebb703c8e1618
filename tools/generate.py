"""Writes the API descriptions, and those pages and tables of docs/reference that are made from the code."""

import ast
import inspect
import json
from collections.abc import Iterator
from dataclasses import fields
from itertools import groupby, pairwise
from pathlib import Path

from gateway.server.http.metrics import METRICS
from gateway.server.rpc.descriptions import openapi_document, openrpc_document
from gateway.server.rpc.errors import ERRORS
from gateway.server.rpc.methods import METHODS, Method
from gateway.settings import AgentSettings, Section, Settings
from memory_doctor.catalog import all_codes
from tools.command_page import commands_page

ROOT = Path(__file__).parent.parent
_REFERENCE = ROOT / "docs" / "reference"

_CODES_INTRO = """# Finding codes

An **error** means that memory is being lost or exposed now, a **warn** needs a person, and **info** never
changes the exit code. `memory-doctor explain CODE` prints the same text. `make generate` writes this page.
"""


def generated() -> dict[Path, str]:
    tables = {
        "rpc.md": {"methods": _methods_table(), "errors": _errors_table()},
        "settings.md": {"keys": ["| Key | Default | Meaning |", "|---|---|---|", *_setting_rows(Settings())]},
        "monitoring.md": {"metrics": _metrics_table()},
    }
    return {
        ROOT / "openapi" / "openapi.json": json.dumps(openapi_document(), indent=2) + "\n",
        ROOT / "openapi" / "openrpc.json": json.dumps(openrpc_document(), indent=2) + "\n",
        _REFERENCE / "codes.md": _codes_page(),
        _REFERENCE / "commands.md": commands_page(),
        **{_REFERENCE / name: _with_tables(_REFERENCE / name, each) for name, each in tables.items()},
    }


def _with_tables(path: Path, tables: dict[str, list[str]]) -> str:
    """The page, with each table between its two marks."""
    page = path.read_text()
    for name, rows in tables.items():
        start, end = f"<!-- {name}: written by `make generate` -->", f"<!-- end of {name} -->"
        page = "\n".join([page[: page.index(start)] + start, *rows, page[page.index(end) :]])
    return page


def _setting_rows(section: Section, prefix: str = "") -> Iterator[str]:
    descriptions = _field_descriptions(type(section))
    for name in (each.name for each in fields(section)):
        default = getattr(section, name)
        if name == "agents":
            yield from _setting_rows(AgentSettings(), "agents.NAME.")
        elif isinstance(default, Section):
            yield from _setting_rows(default, f"{name}.")
        else:
            shown = "" if default is None else f"`{json.dumps(default)}`"
            yield f"| `{prefix}{name}` | {shown} | {descriptions[name]} |"


def _field_descriptions(section: type[Section]) -> dict[str, str]:
    """The string below each field, which Python itself does not keep."""
    (definition,) = ast.parse(inspect.getsource(section)).body
    return {
        ast.unparse(field.target): " ".join(ast.literal_eval(below.value).split())
        for field, below in pairwise(ast.iter_child_nodes(definition))
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def _metrics_table() -> list[str]:
    rows = [f"| `{name}` | {', '.join(labels)} | {meaning} |" for name, (labels, meaning) in METRICS.items()]
    return ["| Metric | Labels | Meaning |", "|---|---|---|", *rows]


def _methods_table() -> list[str]:
    rows = [f"| `{m.name}` | {m.scope or 'none'} | {_params(m)} | {m.summary} |" for m in METHODS.values()]
    return ["| Method | Scope | Params | Result |", "|---|---|---|---|", *rows]


def _params(method: Method) -> str:
    fields = method.params.model_fields.values()
    return ", ".join(f"`{field.alias}{'' if field.is_required() else '?'}`" for field in fields)


def _errors_table() -> list[str]:
    rows = [f"| {entry.code} | {entry.status} | {entry.meaning} |" for entry in ERRORS.values()]
    return ["| Code | HTTP | When |", "|---|---|---|", *rows]


def _codes_page() -> str:
    lines = [_CODES_INTRO]
    for area, codes in groupby(sorted(all_codes(), key=lambda code: code.area), key=lambda code: code.area):
        lines += [f"## {area}", "", "| Code | Severity | Meaning | What to do |", "|---|---|---|---|"]
        for code in codes:
            advice, _, sample = code.advice.partition("\n")
            advice += " see `explain`." if sample else ""
            advice += " `fix` may have a cure." if code.curable else ""
            lines.append(f"| `{code.name}` | {code.severity} | {code.explanation} | {advice} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
