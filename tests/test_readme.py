"""The README's numbers are the register's."""

import pytest
from support import ROOT

from taebench.report.leaderboard import summary_table

pytestmark = [pytest.mark.integration, pytest.mark.xdist_group("published")]

README = " ".join((ROOT / "README.md").read_text().split())
COMPARISONS = {
    "1-read-or-edit-familiar": "Reading less editing, on familiar nouns",
    "2-read-or-edit-unseen": "Reading less editing, on unseen nouns",
    "3-familiar-or-unseen": "Editing familiar nouns less unseen ones",
    "4-many-or-few-nouns": "Editing after 1,500 fitting nouns less after 90",
}


def score(query, substrate, task, method):
    """A method's score for who did what to whom, on unseen nouns under contract 2."""
    (cell,) = query(f"""SELECT value, ci_low, ci_high FROM contract_results
        WHERE (contract, substrate, task, method, variant) = (2, '{substrate}', '{task}', '{method}', '')
            AND factor = if(task = 'R2', 'role', 'order') AND split = 'vocabulary'
            AND metric = 'fraction_of_ceiling'""")
    return cell


def comparison_row(query, name):
    cells = query(f"""SELECT first_value, second_value, value, ci_low, ci_high FROM primary_comparisons
        WHERE (contract, comparison) = (2, '{name}') ORDER BY substrate""")
    shown = ("{:.2f} - {:.2f} = **{:.2f}** [{:.2f}, {:.2f}]".format(*cell) for cell in cells)
    return f"| {COMPARISONS[name]} | {' | '.join(shown).replace('-', '−')} |"


def test_every_primary_comparison_is_shown(query):
    assert set(query("SELECT comparison FROM primary_comparisons")) == {(name,) for name in COMPARISONS}
    for name in COMPARISONS:
        assert comparison_row(query, name) in README


def test_the_finding(query):
    (read, edited, *gap), (_, _, *on_t5) = query("""SELECT first_value, second_value, value, ci_low, ci_high
        FROM primary_comparisons WHERE (contract, comparison) = (2, '2-read-or-edit-unseen')
        ORDER BY substrate""")
    assert f"role reaches {read:.2f} of the ceiling" in README and f"nouns only {edited:.2f}." in README
    assert "The gap is **{:.2f}** (95% interval {:.2f} to {:.2f})".format(*gap) in README
    assert "on `t5` it is **{:.2f}** ({:.2f} to {:.2f})".format(*on_t5) in README


def test_the_gap_remains_when_reading_is_counted_from_chance(query):
    from_chance = {}
    for substrate in ("distilgpt2", "t5"):
        from_chance[substrate] = 2 * score(query, substrate, "R2", "query_reader")[0] - 1
        assert from_chance[substrate] > score(query, substrate, "I2", "ridge")[2]
    assert "at {distilgpt2:.2f} on `distilgpt2` and {t5:.2f} on `t5`".format(**from_chance) in README


def attacks(query, substrate, where):
    (span,) = query(f"""SELECT min(value), max(value), max(ci_high) FROM measurements
        WHERE (study_id, substrate) = ('B3', '{substrate}') AND ({where})""")
    return span


def test_the_finding_survives_b3_from_both_sides(query):
    tried = "metric = 'second_try' AND condition LIKE '%/{}/I2/%order' AND condition NOT LIKE '%rank%'"
    low, high, _ = attacks(query, "distilgpt2", f"metric = 'fraction_of_ceiling' OR {tried.format('ridge')}")
    _, best, at_most = attacks(query, "distilgpt2", tried.format("%"))
    assert f"between {low:.2f} and {high:.2f}, and lifted no editor above {best:.2f}" in README
    assert at_most < 2 * score(query, "distilgpt2", "R2", "query_reader")[1] - 1


def test_what_the_length_of_an_edit_is_worth(query):
    scaled, own = (
        attacks(query, "organism-256", f"(metric, condition) = ('fraction_of_ceiling', '{check}')")[0]
        for check in ("main", "own_energy")
    )
    assert f"falls from {scaled:.2f} to {own:.2f}" in README


def test_the_leaderboard(published_register):
    assert " ".join(summary_table(published_register).split()) in README


def test_the_count_of_verdicts(query):
    counts = dict(query("SELECT verdict, count(*) FROM claims GROUP BY 1"))
    said = "{agrees} agree on an analogue, {differs} differ, {inconclusive} are inconclusive"
    assert f"{said.format(**counts)} and {counts['uninformative']} are" in README
