"""`taebench parse` and `taebench certifier`: run the certifier, and measure its accuracy."""

import json
import shlex
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

from taebench.base.errors import TaeBenchError
from taebench.base.files import read_text
from taebench.cli.evidence import query
from taebench.cli.output import print_table

app = typer.Typer(help="Measure how often the certifier is right.", no_args_is_help=True)

_FIELDS: tuple[str, ...] = ("agent", "verb", "patient", "polarity", "tense", "number", "voice")
_FIELDS += ("parser", "patient_number", "agreement")
ParseFormat = StrEnum("ParseFormat", ["jsonl", "table"])
ScoreFormat = StrEnum("ScoreFormat", ["table", "json"])
LanguageOption = Annotated[Literal["wide"], typer.Option(help="The benchmark's one language.", hidden=True)]


def _read_lines(file: Path) -> list[str]:
    if str(file) != "-":
        text = read_text(file)
    else:
        try:
            text = sys.stdin.buffer.read().decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise TaeBenchError(f"standard input, line {line}: not UTF-8.") from None
    # splitlines() would also break at form feeds, and put the output out of step with the input.
    return text.removesuffix("\n").split("\n") if text else []


def parse(
    file: Annotated[Path, typer.Argument(help="UTF-8 text, a sentence a line; - for standard input.")],
    output_format: Annotated[ParseFormat, typer.Option("--format")] = ParseFormat.jsonl,
    language: LanguageOption = "wide",
) -> None:
    """Turn each line into a proposition, or abstain."""
    from taebench.language.certifier import Certifier

    lines = _read_lines(file)
    rows = [
        {"text": line, "status": "parsed" if found else "abstained"}
        | {name: getattr(found, name, None) for name in _FIELDS}
        for line, found in zip(lines, Certifier().parse(lines), strict=True)
    ]
    if output_format == "table":
        print_table(("text", "status", *_FIELDS), (row.values() for row in rows))
    else:
        sys.stdout.writelines(json.dumps(row) + "\n" for row in rows)


@app.command()
def score(
    file: Annotated[Path, typer.Argument(help="A COGS-style TSV, a CoNLL-U file or a labelled sample.")],
    output_format: Annotated[ScoreFormat, typer.Option("--format")] = ScoreFormat.table,
    language: LanguageOption = "wide",
) -> None:
    """Score the certifier on labelled sentences, by phenomenon."""
    from taebench.language.certifier.accuracy import audit_file

    audit = audit_file(file)
    if output_format == "json":
        print(json.dumps(audit._asdict(), indent=1, default=lambda table: table.to_dict("records")))
        return
    print(f"{audit.kind}: {audit.summary['n'].iloc[0]} sentences scored")
    for rule, count in audit.left_out.items():
        print(f"Left out: {count}, {rule}")
    for labeller, count in audit.labelled_by.items():
        print(f"Labelled by {labeller}: {count}")
    print("Accuracy is on answered sentences. Intervals are Wilson's, at 95%.\n")
    rows = audit.summary.itertuples(index=False)
    shown = ((*keys, f"{value:.3f}", f"{low:.3f} to {high:.3f}", n) for *keys, value, low, high, n in rows)
    print_table(("phenomenon", "metric", "value", "interval", "n"), shown)
    print(f"\nErrors and abstentions: {len(audit.disagreements)}")
    if len(audit.disagreements):
        columns = ["line", "slot", "expected", "found", "phenomenon", "text"]
        print_table(columns, audit.disagreements[columns].itertuples(index=False))


@app.command()
def sample(
    out: Annotated[Path, typer.Argument(help="A new .csv or .tsv file.")],
    size: Annotated[int, typer.Option(min=3, help="How many decodes to draw.")] = 150,
    seed: Annotated[int, typer.Option(help="The same seed draws the same sample.")] = 0,
) -> None:
    """Write a sample of the project's decodes to label blind."""
    from taebench.language.certifier.accuracy import export_blind_sample

    rows = query(
        "SELECT DISTINCT decoded_text FROM edit_items WHERE decoded_text IS NOT NULL "
        "AND substrate IN (SELECT substrate FROM results WHERE rung <> 'L1') ORDER BY 1"
    ).rows
    count = export_blind_sample([text for (text,) in rows], out, size, seed)
    print(f"Wrote {count} decodes to {out}.")
    print(f"Label them, then run: taebench certifier score {shlex.quote(str(out))}")
