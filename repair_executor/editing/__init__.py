"""Changes existing files, and undoes that. Only the command line may reach this package."""

from repair_executor.editing.admission import Removal
from repair_executor.editing.execution import EditResult, edit

__all__ = ["EditResult", "Removal", "edit"]
