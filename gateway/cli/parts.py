"""Lists the parts of an overlong file, and on a terminal lets the owner tick those that move."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from gateway.cli import progress
from gateway.cli.meters import gauge, short_path
from memory_doctor.checks.load import UNIT_NAMES
from memory_doctor.core.redaction import shown
from memory_doctor.cures.cure import Choice, Part
from memory_doctor.cures.plan import Plan
from memory_doctor.secrets.replace import masked_file
from memory_doctor.text import line_range

_TITLE_LENGTH = 70
_HELP = "Arrows: go up and down. Space: tick. Enter: see the diff. Esc: skip."


def part_lines(plan: Plan, choice: Choice) -> Iterator[str]:
    """A row for each part, with its id and whether it moves."""
    for part, label in _labels(plan, choice).items():
        yield f"  [{'x' if part.id in choice.moved else ' '}] {part.id}  {label}"
    yield from (f"  {line}" for line in _meters(plan, choice, choice.moved))


def choose(plan: Plan, choice: Choice) -> frozenset[str]:
    """Ask which parts move. None do if the user backs out."""
    from prompt_toolkit import Application
    from prompt_toolkit.key_binding import KeyBindings
    from prompt_toolkit.layout import HSplit, Layout
    from prompt_toolkit.widgets import CheckboxList, Label

    rows = [(part.id, label) for part, label in _labels(plan, choice).items()]
    ticks = CheckboxList(rows, default_values=[part.id for part in choice.parts if part.id in choice.moved])
    keys, meters = KeyBindings(), cache(lambda ids: "\n".join(_meters(plan, choice, ids)))
    keys.add("enter", eager=True)(lambda event: event.app.exit(frozenset(ticks.current_values)))
    keys.add("escape")(lambda event: event.app.exit(frozenset()))
    for key in ("c-c", "c-d"):
        keys.add(key)(lambda event: event.app.exit(exception=KeyboardInterrupt))
    body = HSplit([Label(_HELP), Label(lambda: meters(frozenset(ticks.current_values))), ticks])
    prompt: Application[frozenset[str]] = Application(Layout(body), key_bindings=keys, erase_when_done=True)
    with progress.hidden():
        return prompt.run()


def _meters(plan: Plan, choice: Choice, moved: frozenset[str]) -> Iterator[str]:
    for path, fill in choice.fills(moved).items():
        over = f", {fill.size - fill.limit:,} too many" if fill.size > fill.limit else ""
        figures = f"{fill.size:,} of {fill.limit:,} {UNIT_NAMES[fill.unit]}{over}"
        yield f"{_name(plan, path)}  {gauge(fill.size, fill.limit)}  {figures}"


def _labels(plan: Plan, choice: Choice) -> dict[Part, str]:
    """Each part's size, place and first line, with keys masked."""
    lines = {
        path: masked_file(data, plan.secrets).decode("utf-8-sig", "replace").split("\n")
        for path, data in choice.texts.items()
    }

    def label(part: Part) -> str:
        own = (each.strip() for each in lines[part.path][part.first_line - 1 : part.last_line])
        title = shown(next((each for each in own if each and not each.startswith("<!--")), ""))
        file = f"{_name(plan, part.path)}, " if len(lines) > 1 else ""
        place = file + line_range(part.first_line, part.last_line)
        return f"{part.size:>6,}  {place:<15}  {title[:_TITLE_LENGTH]}{'…' if title[_TITLE_LENGTH:] else ''}"

    return {part: label(part) for part in choice.parts}


def _name(plan: Plan, path: Path) -> str:
    return shown(short_path(str(path), str(plan.diagnosis.agent.workspace)))
