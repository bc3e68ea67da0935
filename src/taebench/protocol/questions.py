"""Reading questions, two for each item, made from the cohorts."""

import pandas as pd

from taebench.base.seeds import stable_int
from taebench.language.cohorts import BALANCED
from taebench.language.grammar import parse_clauses
from taebench.language.language_column import language_of
from taebench.language.lexicon import VERBS, Language
from taebench.language.propositions import GRAMMATICAL_VALUES
from taebench.language.roles import Role, families, nouns_of
from taebench.language.topics import YES_NO, answer

# A label that is independent of the text, so no code can hold it.
COIN = "coin"
LEAD_IN = "lead_in"


def _pick(options: list[str], *names: str) -> str:
    return options[stable_int(*names) % len(options)]


def _asked(item: tuple, topic: str, nouns: tuple[str, ...]) -> list[tuple[str, str]]:
    """Return the (text, subject) of each of an item's questions. Yes and no are equally often right."""
    item_id, role, agent, verb, patient, source, target = item
    if topic == "noun_present":
        absent = _pick([noun for noun in nouns if noun not in (agent, patient)], "absent", item_id)
        return [(source, _pick([agent, patient], "present", item_id)), (source, absent)]
    if topic == "verb_present":
        return [(source, verb), (source, _pick([other for other in VERBS if other != verb], "verb", item_id))]
    subjects = [""]
    if topic in ("role", "order"):
        subjects = [agent, patient] if role == "fitting" else [_pick([agent, patient], "subject", item_id)]
    return [(text, subject) for subject in subjects for text in (source, target)]


def _truth(item_id: str, text: str, topic: str, subject: str) -> str | None:
    (clause,) = parse_clauses(text, "wide")
    if topic == COIN:
        return _pick(list(YES_NO), "coin", item_id, text)
    if topic == LEAD_IN:
        return YES_NO[bool(clause.wording.lead_in)]
    return answer(clause.parse, topic, subject)


def questions_about(items: pd.DataFrame, topic: str) -> pd.DataFrame:
    """Return the questions on `topic` for `items`, which are of one data role and split.

    Each row has its item's keys, the sentence `text`, the word `subject` that is asked about, and the answer
    `truth`.
    """
    chosen = items[items.factor == (topic if topic in GRAMMATICAL_VALUES else BALANCED)]
    language = language_of(items)
    nouns = {"all": nouns_of("fitting", language)}
    for role in ("fitting", "validation", "pilot", "final"):
        nouns |= families(role, language)
    columns = ["item_id", "role", "agent", "verb", "patient", "source_text", "target_text"]
    rows = [
        (item[0], family, construction, text, subject, _truth(item[0], text, topic, subject))
        for item, family, construction in zip(
            chosen[columns].itertuples(index=False), chosen.family, chosen.construction, strict=True
        )
        for text, subject in _asked(item, topic, nouns[family])
    ]
    return pd.DataFrame(rows, columns=["item_id", "family", "construction", "text", "subject", "truth"])


def choices_of(
    topic: str, split: str, test_role: Role = "pilot", language: Language = "narrow"
) -> tuple[str, ...]:
    """Return the possible answers to a question on `topic`. Which nouns are offered depends on the split."""
    if topic in ("agent", "patient"):
        return tuple(sorted(nouns_of(test_role if split == "vocabulary" else "fitting", language)))
    return VERBS if topic == "verb" else GRAMMATICAL_VALUES.get(topic, YES_NO)
