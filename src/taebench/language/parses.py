"""What the certifier says about a sentence."""

from typing import Literal, NamedTuple

from taebench.language.propositions import Agreement, Number, Polarity, Proposition, Tense, Voice


class Parse(NamedTuple):
    """What the certifier found in one clause.

    A slot that the clause does not fill, such as the patient of an intransitive verb, is None.
    """

    agent: str | None
    verb: str
    patient: str | None
    polarity: Polarity
    tense: Tense
    number: Number | None
    voice: Voice
    # Whether the agent is mentioned before the patient; None unless the clause has both.
    agent_first: bool | None
    parser: Literal["grammar", "spacy"]
    # Outside the grammar, these two may be unknown.
    patient_number: Number | None = None
    agreement: Agreement | None = None

    @property
    def proposition(self) -> Proposition | None:
        """The clause's proposition, or None if its agent, patient or number is missing."""
        if self.agent is None or self.patient is None or self.number is None:
            return None
        return Proposition(self.agent, self.verb, self.patient, self.polarity, self.tense, self.number)
