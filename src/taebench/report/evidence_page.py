"""evidence.html: the findings, the leaderboard and every claim with its runs, in one offline file."""

from collections import Counter
from functools import cache, partial
from itertools import chain, groupby
from pathlib import Path

from jinja2 import FileSystemLoader

from taebench.base.templates import template_beside
from taebench.provenance.claims import wording
from taebench.provenance.register.database import Connection, Row, rows_of, with_upstream
from taebench.report import headlines, labels


def _in_brief(cells: list[Row]) -> str:
    """Return what the cells' circumstances have in common, with the range of their numbers of items."""
    own = [cell for cell in cells if cell["relation"] != "archived"]
    sizes = sorted({cell["n"] for cell in own if cell["n"]})
    parts = (wording.circumstances(cell | {"n": None}).split(", ") for cell in own)
    counted = f"n = {sizes[0]:,}" + f" to {sizes[-1]:,}" * (len(sizes) > 1) if sizes else ""
    return ", ".join(filter(None, (*dict.fromkeys(chain(*parts)), counted)))


def evidence_page(register: Connection) -> str:
    """Return the HTML of evidence.html. Its links to files hold if it lies in the project's reports/."""
    board, gated = headlines.leaderboard_cells(register), headlines.failed_gates(register)
    for substrate, task, factor in gated:
        board[substrate].setdefault((task, factor), [])
    places = {tuple(name.split()): place for place, name in enumerate(labels.CELL_TITLES)}
    lines = sorted(set(chain(*board.values())), key=lambda line: (places.get(line, len(places)), line))
    scores = [row for cells in board.values() for rows in cells.values() for row in rows]
    example = rows_of(register, "example_edit")

    lineage_of = cache(lambda *records: with_upstream(register, list(records)))
    shown = {row["record_sha256"] for row in (*scores, *gated.values(), *example)}
    claims, runs = headlines.claims_in_words(register), lineage_of(*shown)
    for claim in claims:
        records = sorted({cell["record_sha256"] for cell in claim["cells"]})
        runs = runs + (lineage := lineage_of(*records))
        claim["runs"] = [run for run in lineage if run["record_sha256"] in records]
        claim["upstream"] = [run for run in lineage if run["record_sha256"] not in records]
        claim["brief"] = _in_brief(claim["cells"])

    names = {"labels": labels, "wording": wording, "texts": headlines.TEXTS}
    options = {"autoescape": True, "lstrip_blocks": True, "loader": FileSystemLoader(Path(__file__).parent)}
    return template_beside(__file__, names=names, **options).render(  # type: ignore[arg-type]
        ask=partial(rows_of, register),
        claims=claims,
        by_study=[(study, list(own)) for study, own in groupby(claims, lambda claim: claim["study_id"])],
        studies={study["study_id"]: study for study in rows_of(register, "studies")},
        verdicts=Counter(claim["verdict"] for claim in claims).most_common(),
        board=board,
        lines=lines,
        scores=scores,
        gated=gated,
        example=next(iter(example), None),
        models={row["substrate"]: row for row in rows_of(register, "substrates_described")},
        runs={run["record_sha256"]: run for run in runs},
        files={run["record_sha256"]: run["files"] for run in rows_of(register, "files_of_runs")},
    )
