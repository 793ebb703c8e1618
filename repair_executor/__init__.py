"""The only code that writes under a host's folders.

`rollback` and `recover` also undo edits, so a server imports the modules that it needs, not this package.
"""

from typing import TYPE_CHECKING

from memory_doctor.lazy import lazy_exports

if TYPE_CHECKING:
    from repair_executor.audit.records import Actor
    from repair_executor.creating.execution import execute
    from repair_executor.editing.recovery import recover, rollback
    from repair_executor.results import ExecutionResult, RepairRequest, RollbackResult
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "audit.records": ["Actor"],
            "creating.execution": ["execute"],
            "editing.recovery": ["recover", "rollback"],
            "results": ["ExecutionResult", "RepairRequest", "RollbackResult"],
        },
    )

__all__ = ["Actor", "ExecutionResult", "RepairRequest", "RollbackResult", "execute", "recover", "rollback"]
