"""The order in which a .tyran folder is examined."""

from memory_doctor.examine.examination import Examination
from memory_doctor.examine.layouts import enter_workspace
from memory_doctor.hosts.tyran import documents
from memory_doctor.hosts.tyran.codes import problem
from memory_doctor.hosts.tyran.initiatives import examine_initiative, list_initiatives
from memory_doctor.hosts.tyran.mistakes import examine_mistakes
from memory_doctor.hosts.tyran.tracking import examine_tracking


def examine(exam: Examination) -> None:
    folder, place = exam.agent.workspace, enter_workspace(exam)
    if not place.is_readable_directory:
        exam.report([problem("no-state-dir", folder)] if place.entry.is_missing else [])
        exam.skip("everything in .tyran", "the folder cannot be entered")
        return
    exam.records = records = {}
    with exam.step("config"):
        documents.examine_config(exam)
    with exam.step("policies"):
        documents.examine_policies(exam)
    with exam.step("knowledge"):
        records["knowledge"] = documents.examine_knowledge(exam)
    initiatives = list_initiatives(exam)
    records |= {"initiatives": len(initiatives), "events": 0}
    for initiative in initiatives:
        with exam.step(f"initiative {initiative.name}"):
            records["events"] += examine_initiative(exam, initiative)
    if exam.disk.look(folder / "initiatives").is_directory:
        exam.report([problem("state-legacy-initiatives-dir", folder / "initiatives")])
    with exam.step("mistakes"):
        exam.report(examine_mistakes(exam, folder.parent))
    with exam.step("git tracking"):
        exam.report(examine_tracking(exam, folder.parent, initiatives))
    exam.skip(
        "projections, byte for byte", "that needs Tyran's renderer; a live check can run its own doctor"
    )
    exam.skip("limit-*", "those checks watch usage quotas and read transcripts")
