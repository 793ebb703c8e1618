"""The only code that writes under a host's folders."""

from repair_executor.audit.records import Actor
from repair_executor.creating.execution import execute
from repair_executor.creating.recovery import recover, rollback
from repair_executor.results import ExecutionResult, RepairRequest, RollbackResult

__all__ = ["Actor", "ExecutionResult", "RepairRequest", "RollbackResult", "execute", "recover", "rollback"]
