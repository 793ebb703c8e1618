"""Reads the host's input and prints the answer. Whatever happens, it exits with 0 within two seconds."""

import json
import os
import select
import signal
import sys
import time

from gateway.hook import cache, notices
from gateway.hook.call import Call, Outcome
from memory_doctor.files import posix
from memory_doctor.watch.events import conversation_id, events_of, sender_of

# Each limit counts from the start, and the last leaves time for the interpreter's own start.
_INPUT_SECONDS = 0.5
_ANSWER_SECONDS = 1.4
_EXIT_SECONDS = 1.7
_MOST_INPUT_BYTES = 16 * 1024 * 1024


def main(arguments: list[str] | None = None) -> None:
    """Run the hook and end the process."""
    posix.exit_on_windows(0)
    signal.signal(signal.SIGALRM, lambda number, frame: os._exit(0))
    signal.setitimer(signal.ITIMER_REAL, _EXIT_SECONDS)
    try:
        _run(_flags(sys.argv[1:] if arguments is None else arguments), time.monotonic())
    finally:
        # A host shows any other exit code as an error, and 2 would even keep its turn from ending.
        os._exit(0)


def _run(flags: dict[str, str], began: float) -> None:
    given = _read_input(began + _INPUT_SECONDS)
    kind = flags.get("--host") or sender_of(given)
    events = events_of(kind)
    if events is None or not events.includes(given):
        return
    config, profile = flags.get("--config", ""), os.environ.get(events.profile_variable, "")
    folder = os.path.abspath(os.environ.get(events.folder_variable) or str(given["cwd"]))
    call = Call(kind, folder, _state_dir(flags), config and _absolute(config), profile)
    is_start = given["hook_event_name"] == events.start
    outcome = _outcome(call, None if is_start else conversation_id(given), began + _ANSWER_SECONDS)
    if events.is_unattended(given):
        return
    if is_start:
        brief, line = notices.at_start(call, outcome, is_relayed=events.relays)
    else:
        brief, line = "", "" if events.relays else notices.after_turn(call, outcome)
    if brief or line:
        print(json.dumps(events.output(brief, line)), flush=True)


def _outcome(call: Call, turn: str | None, deadline: float) -> Outcome:
    if (answer := cache.answer_if_unchanged(call, only_if_quick=True)) is not None:
        return Outcome(answer)
    from gateway.hook import worker

    return worker.outcome_by(call, turn, deadline)


def _flags(arguments: list[str]) -> dict[str, str]:
    """Pair each word with its value. Unknown flags do no harm: they may be meant for another release."""
    words = [part for word in arguments for part in (word.split("=", 1) if word[:2] == "--" else [word])]
    return {word: words[place + 1] for place, word in enumerate(words[:-1])}


def _read_input(deadline: float) -> dict[str, object]:
    """The JSON object on standard input, or an empty one. It does not wait for the input to be closed."""
    data = b""
    while len(data) < _MOST_INPUT_BYTES and (left := deadline - time.monotonic()) > 0:
        more = os.read(0, _MOST_INPUT_BYTES) if select.select([0], [], [], left)[0] else b""
        if not more:
            break
        data += more
        try:
            given = json.loads(data)
        except ValueError:
            continue
        return given if isinstance(given, dict) else {}
    return {}


def _state_dir(flags: dict[str, str]) -> str:
    """The folder that `gateway.settings.state_dir` gives, which is too slow to import here."""
    named = flags.get("--state-dir") or os.environ.get("MEMORY_DOCTOR_STATE_DIR", "").strip()
    base = os.environ.get("XDG_STATE_HOME", "").strip() or "~/.local/state"
    return _absolute(named or os.path.join(base, "memory-doctor"))


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))
