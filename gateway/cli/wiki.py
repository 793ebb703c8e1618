"""`wiki status` and `wiki rebuild`."""

from typing import TYPE_CHECKING

from gateway.cli.output import say, say_json
from gateway.cli.scope import REMOTE_FLAGS, AsJson, Scope, command, group
from gateway.cli.sources import Local, source_of
from memory_doctor.commands import PROGRAM, Command, agent_option
from memory_doctor.text import counted, iso_time, printable

if TYPE_CHECKING:
    from gateway.client import Client
    from repair_executor.wiki import WikiStatus

commands = group("wiki", "Export an agent's notes as linked Markdown pages.")


@command(commands, "status", REMOTE_FLAGS)
def status(scope: Scope, as_json: AsJson = False) -> None:
    """Say whether the wiki is built and current."""
    with source_of(scope) as source:
        _say_status(source.wiki_status(scope.agent), scope, source, as_json)


@command(commands, "rebuild", REMOTE_FLAGS)
def rebuild(scope: Scope, as_json: AsJson = False) -> None:
    """Build the wiki anew, in the doctor's state folder."""
    with source_of(scope) as source:
        _say_status(source.wiki_rebuild(scope.agent), scope, source, as_json)


def _say_status(wiki: "WikiStatus", scope: Scope, source: "Local | Client", as_json: bool) -> None:
    notes = counted(wiki.sources, "note")
    if as_json:
        say_json(wiki)
    elif not wiki.built:
        build = Command.of(PROGRAM, "wiki", "rebuild", *agent_option(wiki.agent_id), *scope.flags())
        say(f"{wiki.agent_id} has {notes} and no wiki yet. `{build}` builds it.")
    else:
        built = iso_time((wiki.last_built_at_ms or 0) / 1000)
        state = "stale: a note has changed since" if wiki.stale else "current"
        say(f"{wiki.agent_id}: {counted(wiki.pages, 'page')} for {notes}, built {built}, {state}.")
        say(*(f"Could not be read: {name}" for name in wiki.unreadable or ()))
        if isinstance(source, Local):
            say(f"Start at {printable(str(source.service.state_dir / wiki.index_path))}")
        else:
            say(f"Start at {wiki.index_path} in the gateway's state folder.")
