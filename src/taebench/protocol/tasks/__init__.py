"""The tasks. To add one, add a file here that assigns `TASK`."""

from taebench.base.discovery import Table
from taebench.protocol.task import Task

TASKS: Table[Task] = Table("taebench.protocol.tasks", "TASK", whole=True)
