"""The order in which a .tyran folder is examined."""

from memory_doctor.checks.layouts import enter_workspace
from memory_doctor.core.context import CheckContext
from memory_doctor.core.facts import Facts
from memory_doctor.core.steps import Checking, Steps
from memory_doctor.hosts.tyran import documents
from memory_doctor.hosts.tyran.codes import problem
from memory_doctor.hosts.tyran.initiatives import check_state_folder, examine_initiative, list_initiatives
from memory_doctor.hosts.tyran.mistakes import examine_mistakes
from memory_doctor.hosts.tyran.tracking import examine_tracking


def examine(ctx: CheckContext) -> Facts:
    steps, folder = Steps(ctx.disk), ctx.agent.workspace
    steps.add(ctx.agent.kind, _check_folder(ctx))
    place = ctx.locate(folder)
    if not place.is_readable_directory:
        steps.skip("everything in .tyran", "the folder cannot be entered", blocked=not place.entry.is_missing)
        return Facts(steps.done())
    steps.run("config", documents.examine_config, ctx)
    steps.run("policies", documents.examine_policies, ctx)
    entries = steps.run("knowledge", documents.examine_knowledge, ctx)
    steps.add(ctx.agent.kind, check_state_folder(ctx))
    initiatives = list_initiatives(ctx)
    events = [steps.run(f"initiative {each.name}", examine_initiative, ctx, each) for each in initiatives]
    if ctx.disk.look(folder / "initiatives").is_directory:
        steps.add(ctx.agent.kind, [problem("state-legacy-initiatives-dir", folder / "initiatives")])
    steps.run("mistakes", examine_mistakes, ctx, folder.parent)
    steps.run("git tracking", examine_tracking, ctx, folder.parent, initiatives)
    steps.skip(
        "projections, byte for byte", "that needs Tyran's renderer; a live check can run its own doctor"
    )
    steps.skip("limit-*", "those checks watch usage quotas and read transcripts")
    records = {} if entries is None else {"knowledge": entries}
    records |= {"initiatives": len(initiatives), "events": sum(filter(None, events))}
    return Facts(steps.done(), sections={"records": records})


def _check_folder(ctx: CheckContext) -> Checking[None]:
    place = yield from enter_workspace(ctx)
    if place.entry.is_missing:
        yield problem("no-state-dir", place.path)
