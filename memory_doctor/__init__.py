"""Diagnoses the long-term memory of AI agents. It looks, and never writes.

import memory_doctor

for agent in memory_doctor.discover():
    report = memory_doctor.diagnose(agent).report()
    print(agent.id, report.validation.summary)
"""

from memory_doctor.lazy import lazy_exports

TYPE_CHECKING = False  # importing `typing` would slow the hook down
if TYPE_CHECKING:
    from memory_doctor.core.agent import Agent
    from memory_doctor.core.context import Options
    from memory_doctor.discovery.agents import agents_at, discover
    from memory_doctor.engine import diagnose
    from memory_doctor.environment import Environment
    from memory_doctor.errors import DoctorError
    from memory_doctor.models.inventory import Inventory
    from memory_doctor.models.preview import Proposal, RepairPreview
    from memory_doctor.models.report import Report
    from memory_doctor.models.validation import Finding, Validation
    from memory_doctor.report.diagnosis import Diagnosis
    from memory_doctor.version import __version__
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "core.agent": ["Agent"],
            "core.context": ["Options"],
            "discovery.agents": ["agents_at", "discover"],
            "engine": ["diagnose"],
            "environment": ["Environment"],
            "errors": ["DoctorError"],
            "models.inventory": ["Inventory"],
            "models.preview": ["Proposal", "RepairPreview"],
            "models.report": ["Report"],
            "models.validation": ["Finding", "Validation"],
            "report.diagnosis": ["Diagnosis"],
            "version": ["__version__"],
        },
    )

__all__ = [
    "Agent",
    "Diagnosis",
    "DoctorError",
    "Environment",
    "Finding",
    "Inventory",
    "Options",
    "Proposal",
    "RepairPreview",
    "Report",
    "Validation",
    "__version__",
    "agents_at",
    "diagnose",
    "discover",
]
