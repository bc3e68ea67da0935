"""The questions that can be asked about a sentence, and their answers given a parse."""

from taebench.language.propositions import WORDING_VALUES, Parse

YES_NO = ("no", "yes")
CONTENT_TOPICS = ("noun_present", "verb_present", "agent", "patient", "verb")
RELATION_TOPICS = ("role", "order", "polarity", "tense", "number")
# R2 also asks about these.
WORDING_TOPICS = tuple(WORDING_VALUES)
# A parse settles these and no others.
PARSED_TOPICS = CONTENT_TOPICS + RELATION_TOPICS + WORDING_TOPICS


def answer(parse: Parse | None, topic: str, subject: str) -> str | None:
    """Return the answer that `parse` gives to a question on `topic`, or None if it does not settle it.

    `subject` is the word that is asked about, if there is one.
    """
    if parse is None or parse.proposition is None:
        return None
    first = parse.agent if parse.agent_first else parse.patient
    yes_for = {"role": [parse.agent], "order": [first]}
    yes_for |= {"noun_present": [parse.agent, parse.patient], "verb_present": [parse.verb]}
    if topic in yes_for:
        return YES_NO[subject in yes_for[topic]]
    return getattr(parse, topic) if topic in PARSED_TOPICS else None
