"""The cure for an agent that has gone."""

import os
from collections.abc import Sequence

from memory_doctor.changes.gone import AGENT_MISSING, MOUNT_FIRST
from memory_doctor.core.baseline import Baseline
from memory_doctor.core.problem import Problem
from memory_doctor.cures.context import CureContext
from memory_doctor.cures.cure import Cure, FileChange, NoCure
from memory_doctor.cures.losses.copies import copy_or_older
from memory_doctor.cures.losses.lines import SECRETS_LEFT_OUT
from memory_doctor.cures.rules import cure_for
from memory_doctor.text import counted


@cure_for(AGENT_MISSING)
def put_files_back(ctx: CureContext, problems: Sequence[Problem]) -> Cure:
    """Create each file again that the finding offers to."""
    baseline, workspace = ctx.diagnosis.options.baseline or Baseline({}), ctx.agent.workspace
    versions = {note.name: note for note in baseline.files()}
    changes, remarks = [], []
    for creation in problems[0].creations:
        if creation.blocked:
            raise NoCure(creation.blocked)
        version = versions[os.path.relpath(creation.target, workspace)]
        if copy := copy_or_older(baseline, version):
            changes.append(FileChange(creation.target, None, copy.data))
            remarks += [SECRETS_LEFT_OUT] if copy.masked else []
            if copy.version != version:
                name = ctx.name(creation.target)
                remarks.append(f"The last text of {name} has no sound copy, so it has an older one.")
    if not changes:
        raise NoCure(
            "No sound copy of this agent's files is kept. Take them from a backup, or accept the loss with "
            "`memory-doctor finding verdict ID dismissed`."
        )
    description = f"Create the agent's {counted(len(changes), 'file')} again from the kept copies."
    afterwards = " ".join(dict.fromkeys([*remarks, MOUNT_FIRST]))
    return Cure("review", description, tuple(changes), afterwards, inherits_faults=True)
