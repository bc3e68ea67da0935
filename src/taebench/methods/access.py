"""The declaration of what a method will use, and the errors that stop a method."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from taebench.base.discovery import Table
from taebench.base.errors import TaeBenchError

# The tasks are looked up by name, because they import this module. Only what a task says about methods is
# read.
KNOWN_TASKS: Table[Any] = Table("taebench.protocol.tasks", "TASK", whole=True)


def _known(task: str) -> str:
    if task not in KNOWN_TASKS:
        raise ValueError(f"there is no task {task!r}; the tasks are {', '.join(KNOWN_TASKS)}")
    return task


DataRole = Literal["fitting", "validation", "corpus"]
Supervision = Literal["labels", "pairs", "compositions", "effects"]
Privilege = Literal["source_text", "true_vector", "mechanism"]


class Access(BaseModel):
    """What a method declares that it will use. Anything that is left out is not allowed.

    The lab checks each use against this declaration, and raises `AccessViolation` at the first that goes past
    it. Budgets cover the whole run on one substrate.

    Attributes:
        tasks: The tasks that the method enters, such as ("R1", "I2").
        training_data: The data roles that it may learn from, "fitting" and "validation". With "corpus" it
            also gets unlabelled vectors of sentences that the substrate was trained on.
        supervision: Which of the lab's `labels`, `pairs`, `compositions` and `effects` it may call.
        encoder_queries: How many texts it may give to `Lab.encode`.
        decoder_queries: How many vectors it may give to `Lab.decode`.
        decoder_gradients: How many texts it may give to `Lab.log_probability`. A method that declares any
            enters no task on a substrate without gradients.
        compute_seconds: The processor time that it may take, summed over threads, for fitting and
            answering together. The default is one hour.
        representation_size: How many numbers the C1 code of one vector may hold.
        privileges: Which of the lab's `source_texts`, `true_vectors` and `mechanism` it may call, named as
            "source_text", "true_vector" and "mechanism". Only a baseline or a control may have any.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    tasks: tuple[Annotated[str, AfterValidator(_known)], ...]
    training_data: tuple[DataRole, ...] = ()
    supervision: tuple[Supervision, ...] = ()
    encoder_queries: int = Field(0, ge=0)
    decoder_queries: int = Field(0, ge=0)
    decoder_gradients: int = Field(0, ge=0)
    compute_seconds: float = Field(3600, gt=0)
    representation_size: int = Field(0, ge=0)
    privileges: tuple[Privilege, ...] = ()


def learning(*tasks: str, **uses: Any) -> Access:
    """Return the declaration of a method that enters `tasks`, and by default learns from the fitting data."""
    return Access.model_validate({"tasks": tasks, "training_data": ("fitting",)} | uses)


class MethodError(TaeBenchError):
    """A method raised an error, hung or gave a malformed answer.

    It gets no score, and the other methods keep theirs.
    """


class AccessViolation(MethodError):
    """A method used more than it declared, or changed an answer after its commitment.

    Its run stops and leaves no score, even if the method catches the error.
    """
