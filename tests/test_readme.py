"""The README's numbers are the register's."""

import pytest
from support import ROOT

pytestmark = [pytest.mark.integration, pytest.mark.xdist_group("published")]

README = " ".join((ROOT / "README.md").read_text().split())
# Each row's task, factor, method and variant.
ROWS = {
    "Read a noun's role, by the query reader": ("R2", "role", "query_reader", ""),
    "Edit the tense, by ridge": ("I2", "tense", "ridge", ""),
    "Exchange the nouns, by ridge": ("I2", "order", "ridge", ""),
    "The same, fitted on 90 nouns and not 1,500": ("I2", "order", "ridge", "nouns-90"),
    "Exchange them, by an orthogonal map": ("I2", "order", "orthogonal_map", ""),
    "Exchange them, by one fixed direction": ("I2", "order", "difference_of_means", ""),
    "Exchange them, by a random edit": ("I2", "order", "isotropic", "draw-0"),
}


def cells(query, key):
    """The scores on distilgpt2 and organism-256, first for familiar nouns and then for unseen ones."""
    return query(f"""SELECT value, ci_low, ci_high FROM results
        WHERE (task, factor, method, variant) = {key} AND metric = 'fraction_of_ceiling'
            AND profile IN ('default', 'standard') AND substrate IN ('distilgpt2', 'organism-256')
            AND split IN ('combination', 'vocabulary')
        ORDER BY substrate, split""")


def table_row(query, title):
    scores = ("{:.2f} [{:.2f}, {:.2f}]".format(*cell) for cell in cells(query, ROWS[title]))
    return f"| {title} | {' | '.join(scores)} |"


@pytest.mark.parametrize("title", ROWS)
def test_a_row_of_the_table(query, title):
    assert len(cells(query, ROWS[title])) == 4 and table_row(query, title) in README


def test_the_finding(query):
    _, pretrained, _, organism = cells(query, ROWS["Exchange the nouns, by ridge"])
    assert "**{:.2f}** of the ceiling (95% interval {:.2f} to {:.2f})".format(*organism) in README
    assert "**{:.2f}** ({:.2f} to {:.2f}) on a layer of `distilgpt2`".format(*pretrained) in README


def test_the_count_of_verdicts(query):
    counts = dict(query("SELECT verdict, count(*) FROM claims GROUP BY 1"))
    said = "{agrees} agree on an analogue, {differs} differ, {inconclusive} are inconclusive"
    assert f"{said.format(**counts)} and {counts['uninformative']} are" in README
