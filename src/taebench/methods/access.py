"""What a method declares that it will touch."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from taebench.base.discovery import Table
from taebench.base.errors import TaeBenchError

# Looked up by name, because the tasks import this module. Only what a task says about methods is read.
KNOWN_TASKS: Table[Any] = Table("taebench.protocol.tasks", "TASK", whole=True)


def _known(task: str) -> str:
    if task not in KNOWN_TASKS:
        raise ValueError(f"there is no task {task!r}; the tasks are {', '.join(KNOWN_TASKS)}")
    return task


DataRole = Literal["fitting", "validation"]
Supervision = Literal["labels", "pairs", "compositions", "effects"]
Privilege = Literal["source_text", "true_vector", "mechanism"]


class Access(BaseModel):
    """Anything left out is not allowed. Budgets cover the whole run on one substrate."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    tasks: tuple[Annotated[str, AfterValidator(_known)], ...]
    training_data: tuple[DataRole, ...] = ()
    supervision: tuple[Supervision, ...] = ()
    # Queries are counted in texts and vectors, not in calls.
    encoder_queries: int = Field(0, ge=0)
    decoder_queries: int = Field(0, ge=0)
    decoder_gradients: int = Field(0, ge=0)
    # Processor time, summed over threads.
    compute_seconds: float = Field(3600, gt=0)
    # How many numbers the C1 code of one vector may hold.
    representation_size: int = Field(0, ge=0)
    privileges: tuple[Privilege, ...] = ()


class MethodError(TaeBenchError):
    """A method raised, hung or gave a malformed answer. It gets no score, and the others keep theirs."""


class AccessViolation(MethodError):
    """A method went past its declaration. Its run stops and leaves no score."""
