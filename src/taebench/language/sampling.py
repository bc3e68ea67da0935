"""Random propositions and wordings that respect the data roles."""

import random
from collections.abc import Sequence

from taebench.language.lexicon import LEAD_INS, VERBS
from taebench.language.propositions import GRAMMATICAL_VALUES, Construction, Number, Proposition, Wording
from taebench.language.roles import Role, role_of

LEAD_IN_SHARE = 0.1
PLURAL_PATIENT_SHARE = 0.5


def draw_proposition(
    rng: random.Random, role: Role, agents: Sequence[str], patients: Sequence[str]
) -> Proposition:
    """Draw a proposition of the data role `role`, with two different nouns from `agents` and `patients`."""
    while True:
        values = (rng.choice(values) for values in GRAMMATICAL_VALUES.values())
        proposition = Proposition(rng.choice(agents), rng.choice(VERBS), rng.choice(patients), *values)
        if proposition.agent != proposition.patient and role_of(proposition) == role:
            return proposition


def draw_patient_number(rng: random.Random) -> Number:
    """Draw the patient's number, which is plural at the rate `PLURAL_PATIENT_SHARE`."""
    return "plural" if rng.random() < PLURAL_PATIENT_SHARE else "singular"


def draw_wording(rng: random.Random, constructions: Sequence[Construction]) -> Wording:
    """Draw a grammatical wording in one of `constructions`, with a lead-in at the rate `LEAD_IN_SHARE`."""
    construction = rng.choice(constructions)
    lead_in = rng.choice(LEAD_INS) if rng.random() < LEAD_IN_SHARE else ""
    return Wording(construction, lead_in, draw_patient_number(rng))
