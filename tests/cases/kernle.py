from kernle.cli.commands.migrate import _MINIMAL_SEED_BELIEFS

from tests.cases import case
from tests.support.kernle import INSTRUCTIONS, Stack, days_ago


@case("kernle.orphaned_reference", Stack)
def derived_from_nothing(stack, broken):
    stack.believe(
        "Small steps work.", derived_from=["context:review", f"episode:{'gone' if broken else stack.episode}"]
    )


@case("kernle.low_confidence_belief", Stack)
def unsure(stack, broken):
    stack.believe("Small steps work.", confidence=0.25 if broken else 0.3)


@case("kernle.stale_relationship", Stack)
def never_met(stack, broken):
    stack.relate("billing", interaction_count=0 if broken else 1)


@case("kernle.stale_relationship_idle", Stack)
def long_ago(stack, broken):
    stack.relate("billing", interaction_count=2, last_interaction=days_ago(91 if broken else 89))


@case("kernle.belief_contradiction", Stack)
def opposite(stack, broken):
    stack.believe("Always deploy on friday afternoons")
    stack.believe("Never deploy on friday" if broken else "Never skip the code review")


@case("kernle.stale_goal", Stack)
def old_goal(stack, broken):
    stack.aim(61 if broken else 59)


@case("kernle.column_invalid", Stack)
def bad_json(stack, broken):
    stack.sql("UPDATE episodes SET derived_from = ?", '["episode:' if broken else "[]")


@case("kernle.schema_unknown", Stack)
def newer_schema(stack, broken):
    stack.sql("UPDATE schema_version SET version = ?", 99 if broken else 27)


@case("kernle.database.unusable", Stack)
def not_a_database(stack, broken):
    stack.storage.close()
    if broken:
        stack.database.write_bytes(b"garbage" * 1000)


@case("kernle.seed_beliefs", Stack)
def unseeded(stack, broken):
    stack.believe("Small steps work." if broken else _MINIMAL_SEED_BELIEFS[0]["statement"])


@case("kernle.instruction_file", Stack)
def no_file(stack, broken):
    (stack.project / "CLAUDE.md").rename(stack.project / ("README.md" if broken else "AGENTS.md"))


def _lacking(name, *words):
    @case(f"kernle.{name}", Stack)
    def lacking(stack, broken):
        text = INSTRUCTIONS.replace(*words) if broken else INSTRUCTIONS.upper()
        stack.home.write(stack.project / "CLAUDE.md", text)


_lacking("load_instruction", "load", "help")
_lacking("anxiety_instruction", "anxiety", "help")
_lacking("per_message_health", " -b", "")
_lacking("checkpoint_instruction", "checkpoint", "help")
_lacking("memory_section", "## Memory", "")


@case("kernle.hooks", Stack)
def some_events(stack, broken):
    events = ["SessionStart", "PreToolUse", "PreCompact", "SessionEnd"][: 2 if broken else 4]
    hooks = {event: [{"hooks": [{"type": "command", "command": "kernle hook"}]}] for event in events}
    stack.home.write(".claude/settings.json", {"hooks": hooks})


@case("kernle.hooks", Stack)
def other_events_in_a_voided_file(stack, broken):
    hook = [{"hooks": [{"type": "command", "command": "kernle hook"}]}]
    stack.home.write(".claude/settings.json", {"hooks": {"SessionStart": hook}})
    rest = dict.fromkeys(["PreToolUse", "PreCompact", "SessionEnd"], hook)
    local = {"hooks": rest, "cleanupPeriodDays": "30" if broken else 30}
    stack.home.write(stack.project / ".claude/settings.local.json", local)
