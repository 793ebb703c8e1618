"""A mock of OpenAI's chat completions API, for every host that speaks it."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from tools.rig.isolation import Mock, Reply, Request, Run

ToolCall = tuple[str, Mapping[str, Any]]


def mock(tool_calls: Sequence[ToolCall] = ()) -> Mock:
    """A model that makes these tool calls, one per request that offers tools, and then says "ok"."""
    pending = list(tool_calls)

    def answer(request: Request) -> Reply:
        if not request.path.partition("?")[0].endswith("/chat/completions"):
            return Reply("{}", status=404)
        tool_call = pending.pop(0) if pending and request.body.get("tools") else None
        return _completion(tool_call, len(pending), streamed=bool(request.body.get("stream")))

    return answer


def prompts(run: Run) -> list[str]:
    """The text of each request that offered the model tools, in order."""
    bodies = [request.body for request in run.requests if request.body and request.body.get("tools")]
    return ["\n".join(_text(message.get("content")) for message in body["messages"]) for body in bodies]


def _text(content: str | list[dict[str, Any]] | None) -> str:
    if isinstance(content, list):
        return "\n".join(part.get("text", "") for part in content)
    return content or ""


def _completion(tool_call: ToolCall | None, number: int, streamed: bool) -> Reply:
    message: dict[str, Any] = {"role": "assistant", "content": "ok"}
    if tool_call:
        function = {"name": tool_call[0], "arguments": json.dumps(tool_call[1])}
        call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        message |= {"content": None, "tool_calls": [call]}
    finish = {"index": 0, "finish_reason": "tool_calls" if tool_call else "stop"}
    head = {"id": f"chat_{number}", "created": 1, "model": "mock"}
    usage = {"usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}}
    if not streamed:
        choices = [finish | {"message": message}]
        return Reply(json.dumps({**head, **usage, "object": "chat.completion", "choices": choices}))
    head["object"] = "chat.completion.chunk"
    chunks = [
        {**head, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {**head, **usage, "choices": [finish | {"delta": {}}]},
    ]
    events = [*map(json.dumps, chunks), "[DONE]"]
    return Reply("".join(f"data: {event}\n\n" for event in events), "text/event-stream")
