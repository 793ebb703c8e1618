"""Runs one call of a tool. An error's own message can hold names that others wrote, so each is reworded."""

import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from pydantic import ValidationError

from gateway.mcp.changes import MEMORY_CHANGES
from gateway.mcp.faults import CHECK_MEMORY
from gateway.mcp.loading import MEMORY_LOAD
from gateway.mcp.tool import Arguments, BadArgument, Doctor, Tool
from gateway.mcp.wording import QUOTES_ARE_NAMES, agent_ids, listed
from memory_doctor import Agent
from memory_doctor.errors import DoctorError

# The tools whose answers hold no memory text.
TOOLS = (CHECK_MEMORY, MEMORY_LOAD, MEMORY_CHANGES)

_MOST_AGENTS_LISTED = 10
# By an error's reason. After these, the model is told which agents it can name.
_WRONG_AGENT = {
    "unknown_agent": "No such agent was found.",
    "agent_forbidden": "This token is not for that agent.",
    "ambiguous_agent": "Several agents have that name.",
    "agent_required": "It is not known which agent you are.",
    "unknown_project": "No known agent starts in that folder or, if you gave none, where this server runs.",
}


class Answer(NamedTuple):
    text: str
    is_error: bool = False


async def call(tool: Tool, given: Mapping[str, Any], doctor: Doctor) -> Answer:
    began = time.perf_counter()
    try:
        arguments = _validated(tool, given)
        text = await doctor.answer(arguments, partial(tool.answer, arguments))
    except Exception as error:
        doctor.note_outcome(tool, error, time.perf_counter() - began)
        return Answer(await _failure(error, doctor), is_error=True)
    doctor.note_outcome(tool, None, time.perf_counter() - began)
    return Answer(text)


def _validated(tool: Tool, given: Mapping[str, Any]) -> Arguments:
    fields = tool.arguments.model_fields
    try:
        arguments = tool.arguments.model_validate({k: v for k, v in given.items() if v is not None})
    except ValidationError as error:
        name = str(next(iter(error.errors()[0]["loc"]), ""))
        if name not in fields:
            raise BadArgument(f"This tool takes only {', '.join(f'`{each}`' for each in fields)}.") from None
        raise BadArgument(f"`{name}` is missing, too long or wrong. {fields[name].description}") from None
    if arguments.agent and arguments.project:
        raise BadArgument("Give `agent` or `project`, and not both.")
    return arguments


async def _failure(error: Exception, doctor: Doctor) -> str:
    reason = error.reason if isinstance(error, DoctorError) else type(error).__name__
    if isinstance(error, BadArgument):
        return str(error)
    if reason in _WRONG_AGENT:
        return f"{_WRONG_AGENT[reason]} {_choices(await doctor.visible_agents())}"
    return f"Memory Doctor could not answer ({reason}). Tell the user to run `memory-doctor doctor`."


def _choices(agents: Sequence[Agent]) -> str:
    if not agents:
        return "There is no agent that you can ask about. Tell the user."
    return (
        "Give `project`, the absolute path of the folder that you work in, or one of these as `agent`: "
        f"{listed(agent_ids(agents), _MOST_AGENTS_LISTED)}. {QUOTES_ARE_NAMES}"
    )
