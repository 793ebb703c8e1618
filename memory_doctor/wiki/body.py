"""Rewrites one note for its page: every link leads to a page or the web, and no HTML is live."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import pyromark

from memory_doctor.markdown import parse
from memory_doctor.markdown.parse import is_dense
from memory_doctor.offsets import spliced
from memory_doctor.text import markdown_text, printable

# From a link's destination, and whether it is a wiki-link, to the page that it means.
Resolve = Callable[[str, bool], str | None]

_WEB = re.compile(r"(?:https?://|mailto:)", re.IGNORECASE)
_MOST_PASSES = 4


def rewrite(text: str, resolve: Resolve) -> tuple[str, set[str]]:
    """The page's body, and the pages that it links to. A note that cannot be rewritten is shown as code."""
    data = printable(text, keep="\n\t").encode()
    body = parse.body_of(data)
    header = fenced(data[: len(data) - len(body)].decode()) + "\n" if len(body) < len(data) else ""
    if is_dense(body):
        return header + fenced(body.decode()), set()
    rewriter = _Rewriter(resolve)
    rewritten = spliced(body, rewriter.wikilink_edits(body))
    # Taking one link or tag apart can reveal another around it.
    for _ in range(_MOST_PASSES):
        edits = list(rewriter.link_edits(rewritten))
        if not edits:
            return header + rewritten.decode(), rewriter.linked
        rewritten = spliced(rewritten, edits)
    return header + fenced(body.decode()), set()


def fenced(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("```+", text)), default=2) + 1)
    return f"{fence}\n{text.rstrip()}\n{fence}\n"


class _Rewriter:
    def __init__(self, resolve: Resolve) -> None:
        self._resolve = resolve
        self.linked: set[str] = set()

    def wikilink_edits(self, data: bytes) -> Iterator[tuple[int, int, bytes]]:
        for link in parse.wikilinks(data):
            label = data[link.start + 2 : link.end - 2].decode().rpartition("|")[2]
            start = link.start - data.endswith(b"!", 0, link.start)
            yield start, link.end, self._link(label, self._resolve(link.target, True)).encode()

    def link_edits(self, data: bytes) -> Iterator[tuple[int, int, bytes]]:
        events = iter(pyromark.events_with_range(data.decode(), options=parse.PARSER_OPTIONS))
        for event, where in events:
            start, end = where["start"], where["end"]
            details: Any = event if isinstance(event, dict) else {}
            opened = details.get("Start") if isinstance(details.get("Start"), dict) else {}
            if "Html" in details or "InlineHtml" in details:
                if b"<" in data[start:end]:
                    yield start, end, data[start:end].decode().replace("<", "&lt;").encode()
            elif (link := opened.get("Link") or opened.get("Image")) and not self._may_stay(
                link, "Link" in opened
            ):
                destination = link["dest_url"]
                label = _label(events, where) or destination
                end += 2 if link["link_type"] == "Collapsed" and data.startswith(b"[]", end) else 0
                yield start, end, self._link(label, self._resolve(destination, False)).encode()

    def _may_stay(self, link: dict[str, Any], is_link: bool) -> bool:
        """An image does not: a remote one would tell its server who reads the page."""
        known = link["link_type"] == "Email" or link["dest_url"] in self.linked
        return is_link and (known or bool(_WEB.match(link["dest_url"])))

    def _link(self, label: str, page: str | None) -> str:
        if page is None:
            return markdown_text(label)
        self.linked.add(page)
        return f"[{markdown_text(label)}]({page})"


def _label(events: Iterator[tuple[Any, Any]], link_range: Any) -> str:
    """Consume the events of a link up to its end, and return its plain text."""
    parts = []
    for event, where in events:
        if isinstance(event, dict) and "End" in event and where == link_range:
            break
        parts.append(event.get("Text") or event.get("Code") or "" if isinstance(event, dict) else " ")
    return "".join(parts).strip()
