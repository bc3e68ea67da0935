"""A description in MLflow holds our text and a reviewer's notes. Only our text is ever written."""

import re
from collections.abc import Mapping

NOTE = "mlflow.note.content"
# The UI hides tags that start like this. It holds our text, as we last wrote it.
OURS = "mlflow.taebench.description"
# MLflow refuses a longer tag.
LONGEST_TAG = 8000
# The first release kept no copy of its text, so each of its paragraphs is known by its form.
_CELL, _NUMBER = r"(?:\\.|[^\\|\n])*", r"-?[\d.e+-]+"
_FIRST_RELEASE = (
    r"\*\*[^*\n]+\*\*, in the \S+ profile\.(?: This is an analogue of the manuscript's substrate\.)?",
    r"\*\*The author's archived files for \S+\.\*\* They were imported, not measured here\.\n\n"
    rf"\| Original path \| Date \| Scope \|\n[| -]+(?:\n\|{_CELL}\| [\d-]+ \|{_CELL}\|)*",
    r"\*\*Claims that rest on it:\*\* (?:None|(?:`\S+` [a-z\\_]+(?: · )?)+)\.",
    r"Commit `\w+`(?:, with uncommitted changes)?\. Record: `[^`]+`\. Trace it: `taebench trace \w+`",
    r"\*\*Stale\.\*\* Changed since: [^\s,]+(?:, [^\s,]+)*",
    r"#### Measured\n\n\| What \| Value \| 95% interval \|\n[| -]+"
    rf"(?:\n\|{_CELL}\| {_NUMBER} \|(?: {_NUMBER} to {_NUMBER})? \|)*",
    r"All of them are under Metrics, and drawn in the artifact `figure\.svg`\.",
    r"#### Access\n\n\| \| Declared \| Used \|\n[| -]+(?:\n\|(?: [\w\\.+-]+(?:, [\w\\]+)* \|){3})*",
    r"#### Sample decodes\n\n\| Of \| Given \| Decode \| \|\n[| -]+"
    rf"(?:\n\|(?:{_CELL}\|){{3}} (?:success|failure) \|)*",
    r"#### Inputs\n\n\| File \| SHA-256 \|\n[| -]+(?:\n\| \S+ \| `\w{64}` \|)*",
    r"The other \d+ are under Datasets, and in `record\.json`\.",
)


def last_written(tags: Mapping[str, str], definition: str = "") -> list[str]:
    """Return the parts of a run's description that we wrote. `definition` is its study's, as Markdown."""
    if OURS in tags:
        return [tags[OURS]]
    found = (re.search(f"^{form}", tags.get(NOTE, ""), re.MULTILINE) for form in _FIRST_RELEASE)
    return [*(part[0] for part in found if part), definition]


def around(description: str, parts: list[str]) -> list[str]:
    """Return the reviewer's texts before, between and after our `parts` of a description.

    A paragraph of ours that they typed into is theirs, so that a table stays whole.
    """
    texts = [description]
    for part in filter(None, parts):
        for piece in [part] if part in description else filter(None, part.split("\n\n")):
            if holders := [place for place, text in enumerate(texts) if piece in text]:
                texts[holders[-1] : holders[-1] + 1] = texts[holders[-1]].split(piece, 1)
    return [text.strip("\n") for text in texts]


def rewritten(description: str, parts: list[str], ours: str) -> str:
    """Return a description with `ours` in place of the `parts` that we wrote before."""
    if len(parts) == 1 and parts[0] and parts[0] in description:
        return description.replace(parts[0], ours, 1)
    above, *below = around(description, parts)
    return "\n\n".join(filter(None, (above, ours, *below)))
