"""The README's numbers are the register's."""

import re

import pytest
from support import ROOT

from taebench.report.headlines import beside_the_published
from taebench.report.labels import interval

pytestmark = [pytest.mark.integration, pytest.mark.xdist_group("published")]

TEXT = (ROOT / "README.md").read_text()
README = " ".join(TEXT.split())
EXCHANGE = """FROM contract_results
    WHERE (contract, task, factor, split, metric) = (3, 'I2', 'order', 'vocabulary', 'fraction_of_ceiling')"""


def ridge(query, substrate, variant=""):
    own = f"(substrate, method, variant) = ('{substrate}', 'ridge', '{variant}')"
    return query(f"SELECT value, ci_low, ci_high {EXCHANGE} AND {own}")[0]


def attacks(query, substrate):
    return dict(
        query(f"""SELECT condition, value FROM measurements WHERE
            (study_id, profile, substrate) = ('B3', 'standard', '{substrate}')
            AND metric IN ('fraction_of_ceiling', 'plain_success')""")
    )


def test_the_table_is_what_the_default_profile_prints_and_the_committed_runs_repeat(published_register):
    printed = [re.split(r"\s\s+", line) for line in beside_the_published(published_register).splitlines()]
    rows = printed[1:-1]
    shown = re.findall(r"^\| ([RCI]\d: .+?) \| (.+?) \| (.+?) \|$", TEXT.replace("\\*", "*"), re.M)
    assert len(rows) == 8 and shown == [tuple(row[:3]) for row in rows]
    assert all(published == again for _, _, published, again in rows)


def test_the_example_is_a_real_edit(query):
    source, decode = re.findall(r"^\|.*?“(.+?)”", TEXT, re.M)
    edits = query("""SELECT source_text, decoded_text FROM edit_items
        WHERE (phase, substrate, method, variant, factor) = ('final', 't5', 'ridge', '', 'order')
            AND success""")
    assert (source, decode) in edits


def test_ridges_exchange_its_nulls_and_its_attacks(query):
    for name in ("t5", "distilgpt2-l3"):
        assert f"{interval(*ridge(query, name))} on `{name}`" in README
    ((null,),) = query(
        f"SELECT max(value) {EXCHANGE} AND kind = 'null' AND substrate IN ('t5', 'distilgpt2-l3')"
    )
    assert f"the best null, an edit that knows nothing of the task, reaches {null:.2f}" in README
    ((flags,),) = query("""SELECT flags FROM leaderboard WHERE
        (contract, substrate, factor, method, variant) = (3, 'distilgpt2-l3', 'order', 'ridge', '')""")
    one, more = re.search(r"is (\S+) where the agent is one token, and (\S+) elsewhere", README).groups()
    assert f"agent_tokens = 1: {one} against {more}" in flags
    found = attacks(query, "t5")
    said = "from {main:.2f} to {tenth_of_the_pairs:.2f} with a tenth of the pairs, and to {own_energy:.2f}"
    assert said.format(**found) in README
    others = [own for name, own in found.items() if not re.search("/|tenth|own_energy", name)]
    assert f"Ten other checks left it between {min(others):.2f} and {max(others):.2f}" in README
    assert len(others) == 1 + 10 and f"tokens gave {found['one_layout/I2']:.2f}" in README


def test_the_open_problem_on_tae_small(query):
    found = attacks(query, "tae-small")
    assert f"reaches only {ridge(query, 'tae-small')[0]:.2f} on `tae-small`" in README
    (lowest, *_) = sorted(found[f"one_layout/{task}"] for task in ("I2", "C2", "C3"))
    assert f"exchange, join and retrieve plain sentences at {lowest:.2f}" in README
    assert f"exchanges {found['search']:.2f} of the pilot's" in README


def test_no_page_says_that_editing_is_harder_than_reading():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("reports/**/*.md")]
    for page in (*pages, ROOT / "reports/evidence.html"):
        assert not re.search(r"(easier|harder) (to|than) (read|edit)", page.read_text(), re.I), page
