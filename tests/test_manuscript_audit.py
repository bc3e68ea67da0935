"""`taebench audit`, on a manuscript of our own."""

import json
import re
import textwrap
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import command
from toy import edit_claims

from taebench.cli.writing import Kind, export
from taebench.provenance.claims.claim import Claim, load_claims
from taebench.review.auditing import audit, reported_values
from taebench.review.manuscripts import read_manuscript, tokens_of

MARKDOWN = """\
# Kettles, 2nd draft

The copper kettle boils in 0.551 minutes, and the **tin** one in .366
minutes (see [the log](logs/0.9.html) and B1). Their gap is −0.00104, within [−0.0395, 0.0359].
Only 4% of lids rattled, and 30/30 handles held. We own 12 kettles.

| kettle | on gas | on coal k=1 | on coal k=64 |
|---|---|---|---|
| COPPER | .10 | **.95** [.88, 1.00] | .24 |
| TIN | .20 | .30 | .40 |
"""
LATEX = r"""\section{Kettles} % the copper kettle boils in 9.9 minutes
The copper kettle boils in $0.551$~minutes \cite{log2020}, and the \emph{tin} one in .366
minutes. Their gap is $-0.00104$, within $[-0.0395, 0.0359]$.
Only 4\% of lids rattled, and 30/30 handles held. We own 12 kettles.
\begin{tabular}{lp{2cm}cc}
\hline
kettle & on gas & on coal $k=1$ & on coal $k=64$ \\ \hline
COPPER & .10 & \textbf{.95} [.88, 1.00] & .24 \\
TIN & .20 & .30 & .40 \\
\end{tabular}
"""
NUMBERS = {
    "copper": ({"value": 0.5512}, "boils in {}"),
    "tin": ({"value": 0.366}, "tin one in {} minutes"),
    "gap": ({"value": -0.00104, "low": -0.0395, "high": 0.0359}, "gap is {} ... {low} {high}"),
    "lids": ({"value": 0.04}, "{} of lids"),
    "handles": ({"count": 30, "of": 30}, "{count} {of} handles"),
    "coal": ({"value": 0.95, "low": 0.88, "high": 1.0}, {"row": "copper", "column": "on coal k=1"}),
    "more-coal": ({"value": 0.4}, {"row": "tin", "column": "on coal k=64"}),
}
CLAIMS = [
    Claim(
        id=name,
        section="1",
        statement="",
        scope="",
        rests_on={},
        listed_as="external",
        reported={"substrate": "", **values},
        mentions=[cue],
    )
    for name, (values, cue) in NUMBERS.items()
]


def audited(tmp_path, text, suffix=".md"):
    (path := tmp_path / f"draft{suffix}").write_bytes(text.encode())
    return audit(read_manuscript(path), CLAIMS, {claim.id: reported_values(claim) for claim in CLAIMS})


def wrapped(text):
    return "\n".join(
        line if line.startswith("|") else textwrap.fill(line, 17, break_long_words=False)
        for line in text.splitlines()
    )


@pytest.mark.parametrize(
    ("text", "suffix"),
    [
        (MARKDOWN, ".md"),
        ("\ufeff" + MARKDOWN.replace("\n", "\r\n"), ".md"),
        (wrapped(MARKDOWN), ".md"),
        (MARKDOWN.replace("| on coal k=1", "|\non coal\nk=1").replace("| **", "|\n**"), ".md"),
        ("\n\n".join(textwrap.fill(part, 50) for part in MARKDOWN.split("\n\n")), ".md"),
        (MARKDOWN.replace("−", "-"), ".md"),
        (re.sub(r"(?m)^\| ?| ?\|$", "", MARKDOWN), ".md"),
        (
            MARKDOWN.replace("**.95**", "_.95_").replace("0.551", "__0.551__").replace("30/30", "_30/30_"),
            ".md",
        ),
        (re.sub("(?m)^", "> ", MARKDOWN), ".md"),
        (LATEX, ".tex"),
    ],
    ids=[
        "plain",
        "windows",
        "wrapped",
        "wrapped table",
        "reflowed",
        "hyphens",
        "no outer pipes",
        "underscores",
        "quoted",
        "latex",
    ],
)
def test_a_faithful_draft_passes_however_it_is_saved(tmp_path, text, suffix):
    found = audited(tmp_path, text, suffix)
    assert len(found["matches"]) == 12 and not found["mismatches"] and not found["not_found"]
    assert [row["printed"] for row in found["uncovered"]] == ["12", "1", "64", ".10", ".24", ".20", ".30"]


@pytest.mark.parametrize(
    ("text", "suffix", "shift"), [(MARKDOWN, ".md", 0), (LATEX, ".tex", -1)], ids=["md", "tex"]
)
@pytest.mark.parametrize(
    ("changes", "wrong"),
    [
        ({"0.551": "0.552"}, [("copper", 3)]),
        ({"−0.00104": "0.00104", "-0.00104": "0.00104"}, [("gap", 4)]),
        ({"0.551": "@", ".366": "0.551", "@": ".366"}, [("copper", 3), ("tin", 3)]),
        ({".88": ".89"}, [("coal", 9)]),
        ({".30": "@", ".40": ".30", "@": ".40"}, [("more-coal", 10)]),
        ({"30/30": "29/30"}, [("handles", 5)]),
    ],
    ids=["digit", "minus", "exchanged", "cell", "cells exchanged", "count"],
)
def test_a_planted_error_is_named_with_its_line(tmp_path, text, suffix, shift, changes, wrong):
    for old, new in changes.items():
        text = text.replace(old, new)
    found = [(row["claim_id"], row["line"]) for row in audited(tmp_path, text, suffix)["mismatches"]]
    assert found == [(claim, line + shift) for claim, line in wrong]


def test_fewer_digits_pass_and_a_rewritten_sentence_is_lost(tmp_path):
    found = audited(tmp_path, MARKDOWN.replace("0.551", "0.55").replace("of lids", "of spouts"))
    assert len(found["matches"]) == 11 and not found["mismatches"]
    assert found["not_found"] == [{"claim_id": "lids", "mentions": ["{} of lids"]}]


@given(st.decimals(-999, 999, places=3), st.sampled_from(["({})", "[{}, 1]", "is {}.", "≈ {};"]))
def test_a_number_keeps_its_sign_and_its_precision(number, context):
    (token, *_) = (token for token in tokens_of(context.format(number)) if token.number is not None)
    assert token.number == number and token.number.as_tuple().exponent == -3


def test_a_range_has_no_minus_and_a_name_is_no_number():
    numbers = [token.number for token in tokens_of("S02 rank-16 .88-.93 5e-8 13k v0.1 1,200") if token.number]
    assert numbers == [Decimal(text) for text in ("16", ".88", ".93", "5e-8", "13000", "1200")]


@pytest.mark.integration
def test_the_command_compares_with_reported_or_measured_values(root):
    edit_claims("    scope:", "    mentions: ['the rate is {}']\n    scope:")
    (root / "draft.md").write_text("A title\n\nHere the rate is .85, of 7.")
    assert "no claim covers 7" in command("taebench", "audit", "draft.md", cwd=root).stdout
    (root / "long.md").write_text("".join(f"Item {n}.\n" for n in range(40)) + "Here the rate is .5.")
    first, counts = command("taebench", "audit", "long.md", cwd=root, ok=False).stdout.splitlines()
    assert "long.md:41: MISMATCH" in first and "No claim covers 40" in counts
    arguments = ("audit", "draft.md", "--against", "measured", "--format", "json")
    (wrong,) = json.loads(command("taebench", *arguments, cwd=root, ok=False).stdout)["mismatches"]
    assert (wrong["line"], wrong["printed"], wrong["expected"]) == (3, ".85", [0.8])
    assert "nothing was checked" in command("taebench", "audit", "params.yaml", cwd=root, ok=False).stderr


@pytest.mark.integration
def test_exported_macros_are_audited_where_an_included_file_uses_them(root):
    edit_claims("    scope:", "    mentions: ['the rate is {} {low} {high}']\n    scope:")
    export(Kind.LATEX, Path("out"))
    ((_, claim),) = load_claims(root)
    (root / "paper.tex").write_text(r"\input{out/macros}\input{results}\input{out/claims-T1}")
    sentence = "\nThe rate is \\taeMeasured{ID} \\taeInterval{ID}.".replace("ID", claim.id)
    (root / "results.tex").write_text(sentence + r" \score{7}{8}")
    measured = ("taebench", "audit", "paper.tex", "--against", "measured")
    printed = command(*measured, cwd=root).stdout
    assert "3 numbers match" in printed and "results.tex:2: cannot place 7: " in printed
    command(*measured, "--strict", cwd=root, ok=False)
    assert "results.tex:2: MISMATCH" in command(*measured[:3], cwd=root, ok=False).stdout
    (root / "results.tex").write_text(sentence + "\n\\taeMeasured{T9}")
    printed = command(*measured, cwd=root, ok=False).stdout
    assert "results.tex:3: NOT READ: LaTeX stops here: No Measured value for T9" in printed
