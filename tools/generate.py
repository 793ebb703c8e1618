"""Writes the files that are made from the table of methods and the finding codes."""

import json
import re
from itertools import groupby
from pathlib import Path

from gateway.server.rpc.descriptions import openapi_document, openrpc_document
from gateway.server.rpc.errors import ERRORS
from gateway.server.rpc.methods import METHODS, Method
from memory_doctor.catalog import all_codes

ROOT = Path(__file__).parent.parent

_CODES_INTRO = """# Finding codes

An **error** means that memory is being lost or exposed now, a **warn** needs a person, and **info** never
changes the exit code. `memory-doctor explain CODE` prints the same text. `make generate` writes this page.
"""


def generated() -> dict[Path, str]:
    rpc = ROOT / "docs" / "rpc.md"
    with_methods = _with_table(rpc.read_text(), "methods", _methods_table())
    return {
        ROOT / "openapi" / "openapi.json": json.dumps(openapi_document(), indent=2) + "\n",
        ROOT / "openapi" / "openrpc.json": json.dumps(openrpc_document(), indent=2) + "\n",
        ROOT / "docs" / "codes.md": _codes_page(),
        rpc: _with_table(with_methods, "errors", _errors_table()),
    }


def _with_table(page: str, name: str, rows: list[str]) -> str:
    start, end = f"<!-- {name}: written by `make generate` -->", f"<!-- end of {name} -->"
    return re.sub(f"{start}.*{end}", lambda _: "\n".join([start, *rows, end]), page, flags=re.DOTALL)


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
