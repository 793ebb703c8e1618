"""Decides what to say at a start and after a turn: each thing once, and that a check is late or failing."""

from gateway.hook import files, timestamps
from gateway.hook.call import Answer, Call, Outcome

_LATE = "Memory Doctor's check of this memory is late, and goes on in the background."
_RESULT_AFTER_TURN = "Whatever it finds is told when the next turn ends."
_RESULT_AT_START = "Whatever it finds is told at the start of the next conversation."
_FROM_EARLIER = "\nThis is from the previous check, as the present one is still running."


def at_start(call: Call, outcome: Outcome, *, is_relayed: bool) -> tuple[str, str]:
    """The model's brief and the user's line. Either may be empty."""
    answer = outcome.answer
    brief, news = _brief_and_line(call, answer) if answer.items else ("", "")
    lines = [news]
    is_failing = answer.failure and outcome.failed_before
    if is_failing and timestamps.take_daily_turn(files.shared(call, "failure-told")):
        # A cause can quote paths and settings, which must not reach a model's prompt.
        cause = "Run `memory-doctor snapshot` to see why." if is_relayed else answer.failure
        lines.append(f"Memory Doctor keeps failing to watch this memory. {cause}")
    if outcome.is_late:
        brief = brief and brief + _FROM_EARLIER
        lines.append(_late_line(call, is_relayed=is_relayed))
    else:
        timestamps.clear(files.own(call, "promised"))
    return brief, " ".join(filter(None, lines))


def after_turn(call: Call, outcome: Outcome) -> str:
    """The user's line, if any: on changes, and on all else too where a late check's result was promised."""
    answer, mark = outcome.answer, files.own(call, "promised")
    is_promised = timestamps.when(mark) is not None
    line = _line(call, answer, with_faults=is_promised) if answer.items else ""
    if is_promised and not outcome.is_late:
        failure = answer.failure and f"Memory Doctor's late check has failed. {answer.failure}"
        line = f"{line} {failure}".strip()
        timestamps.clear(mark)
    return f"{line} {_late_line(call, is_relayed=False)}".strip() if outcome.is_late else line


def _brief_and_line(call: Call, answer: Answer) -> tuple[str, str]:
    """A standing fault is in every brief, and a change in one."""
    from gateway.hook import told
    from memory_doctor.report.wording import Item, brief_text, user_line

    items = list(map(Item._make, answer.items))
    accidents = [each for each in items if each.change and each.heading]
    due = told.take_news(call, {"user": items, "model": accidents}, answer.newest)
    news, unheard = due["user"], set(due["model"])
    briefed = [each for each in items if not each.change or each in unheard]
    return brief_text(briefed, is_news=not set(news).isdisjoint(briefed)), user_line(news)


def _line(call: Call, answer: Answer, *, with_faults: bool) -> str:
    from gateway.hook import told
    from memory_doctor.report.wording import Item, user_line

    items = [each for each in map(Item._make, answer.items) if each.change or with_faults]
    return user_line(told.take_news(call, {"user": items}, answer.newest)["user"])


def _late_line(call: Call, *, is_relayed: bool) -> str:
    """It is due once a day on the whole machine, as a busy one makes every check late."""
    if not is_relayed:
        timestamps.put(files.own(call, "promised"))
    if not timestamps.take_daily_turn(files.shared(call, "late")):
        return ""
    return f"{_LATE} {_RESULT_AT_START if is_relayed else _RESULT_AFTER_TURN}"
