"""The evidence page and the MLflow UI, in a real browser, on the committed evidence."""

import re
import shutil
import socket
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import duckdb
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait
from support import chromium, command, serving
from toy import CLAIMS, HOSTILE, publish_all, run_stages

from taebench.base.files import digest_of_file, write_text
from taebench.provenance.stores import connect
from taebench.report.evidence_page import evidence_page
from taebench.report.labels import interval, label

pytestmark = [pytest.mark.integration, pytest.mark.xdist_group("published")]

# It rests on one cell.
CLAIM = "B5.order-operator"


@pytest.fixture(scope="module")
def address(published):
    with connect(published) as register:
        write_text(path := published / "reports/evidence.html", evidence_page(register))
    return path.as_uri()


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def page(browser, address):
    browser.get("about:blank")
    browser.set_window_size(1400, 1000)
    browser.get(address)
    return browser


def shown(page):
    return page.execute_script("return [...document.querySelectorAll('.claim:not([hidden])')].map(c => c.id)")


def press(page, *keys):
    ActionChains(page).send_keys(*keys).perform()


def top_of(element):
    return element.parent.execute_script("return arguments[0].getBoundingClientRect().top", element)


def is_in_view(element):
    return element.is_displayed() and -1 <= top_of(element) < element.parent.execute_script(
        "return innerHeight"
    )


def click(element):
    """As a reader does, who first scrolls it clear of the sticky headings."""
    element.parent.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
    element.click()


def until(page, condition):
    WebDriverWait(page, 10, 0.05).until(lambda _: condition())


def file_behind(link):
    return Path(url2pathname(urlparse(link.get_attribute("href")).path))


def rows_in(element, selector):
    rows = element.find_elements(By.CSS_SELECTOR, f"{selector} tr:not(.heading)")
    return {tuple(td.text for td in row.find_elements(By.TAG_NAME, "td")) for row in rows}


LATEST = "(FROM leaderboard QUALIFY contract = max(contract) OVER ())"


def test_the_first_screen_says_what_this_is_and_what_did_not_run_and_shows_a_real_edit(page, query):
    lede, original, example, findings = (
        page.find_element(By.CSS_SELECTOR, own) for own in (".lede", "#original", "#example", ".findings")
    )
    assert all(map(is_in_view, (lede, original, example, findings)))
    assert original.text.startswith("Nothing here was measured on SONAR")
    run = example.find_element(By.TAG_NAME, "a").get_attribute("hash").removeprefix("#run-")
    edits = query(
        f"SELECT source_text, decoded_text FROM edit_items WHERE success AND record_sha256 ^@ '{run}'"
    )
    assert tuple(own.text for own in example.find_elements(By.TAG_NAME, "q")) in edits
    exchanges = f"FROM {LATEST} WHERE (task, factor, method, variant) = ('I2', 'order', 'ridge', '')"
    for substrate, value in query(f"SELECT substrate, value {exchanges}"):
        assert re.search(f"{value:.2f}⚑? on {substrate}[,. ]", findings.text)


@pytest.mark.parametrize(
    ("model", "declared", "said"),
    [
        (
            "ours",
            {},
            "This project has runs on ours, the model behind 1 claim. They give values for 1 claim.",
        ),
        ("Big", {}, "Nothing here was measured on Big, the model behind 1 claim."),
        ("Big", {"substrate": "Big"}, "This project has runs on Big (as ours), the model behind 1 claim."),
    ],
)
def test_another_projects_page_says_whether_its_own_papers_model_ran(root, model, declared, said):
    claims = CLAIMS.replace("rests_on: {substrate: ours", f"rests_on: {{substrate: {model}")
    write_text(root / "evidence/claims/T1.yaml", f"paper: Toys\n{claims}")
    run_stages(details={"originals": declared})
    publish_all()
    with connect(root) as register:
        text = " ".join(re.sub("<.*?>", "", evidence_page(register)).split())
    assert said in text and "1 claim of the paper “Toys”" in text and "SONAR" not in text


def test_the_finding_leads_to_its_attacks_and_their_run(page, query):
    page.find_element(By.LINK_TEXT, "attacked that score").click()
    attacks = page.find_element(By.ID, "attacks")
    wanted = query("""SELECT value, ci_low, ci_high, record_sha256 FROM measurements
        WHERE (study_id, profile, metric, condition) = ('B3', 'standard', 'fraction_of_ceiling', 'own_energy')
        ORDER BY substrate""")
    assert ("The edit at its own length", *(interval(*row[:3]) for row in wanted)) in rows_in(
        attacks, "table"
    )
    click(attacks.find_element(By.TAG_NAME, "a"))
    assert is_in_view(page.find_element(By.ID, f"run-{wanted[0][3][:32]}"))


def test_the_comparisons_are_the_registers(page, query):
    click(page.find_element(By.CSS_SELECTOR, "#comparisons summary"))
    rows = page.find_elements(By.CSS_SELECTOR, "#comparisons tr:not(.heading)")
    wanted = query("""SELECT substrate, first_value, second_value FROM primary_comparisons
        QUALIFY contract = max(contract) OVER ()""")
    for row, (substrate, first, second) in zip(rows, wanted, strict=True):
        assert f"{substrate} {first:.3f} {second:.3f}" in row.text


def test_the_picture_has_every_cell_with_its_winners_rivals_or_its_failed_gate(page, query):
    drawn = page.execute_script("""return Object.fromEntries(
        [...document.querySelectorAll('#board td a')].map(
            a => [a.hash, [a.innerText, a.querySelector('.bar')?.style.getPropertyValue('--v')]]))""")
    cells = query(f"""SELECT format('#score-{{}}.{{}}.{{}}', substrate, task, factor),
            max(value) FILTER (is_winner), count_if(rank_low = 1) - 1
        FROM {LATEST} WHERE access_class = 'z_alone' GROUP BY substrate, task, factor""")
    assert any(best and rivals for _, best, rivals in cells)
    for cell, best, rivals in cells:
        text, filled = drawn[cell]
        if best is None:
            assert "no winner" in text
        else:
            assert text.startswith(f"{best:.2f}") and filled == f"{min(best, 1):.0%}"
            assert (f"{rivals} rival" in text) == (rivals > 0)
    gated = query(f"""SELECT DISTINCT format('#score-{{}}.I2.{{}}', substrate, factor), reason
        FROM contract_results WHERE (task, split, status) = ('I2', 'vocabulary', 'gate_failed')
            AND contract IN (SELECT contract FROM {LATEST})""")
    assert {drawn[cell][0] for cell, _ in gated} == {"gate failed"}
    cell, reason = min(gated)
    click(page.find_element(By.CSS_SELECTOR, f"#board a[href='{cell}']"))
    assert reason in page.find_element(By.ID, cell[1:]).text


def test_a_cell_opens_to_its_rivals_and_a_score_to_its_strata_decodes_run_and_file(page, query):
    ((substrate, factor, method, record),) = (
        query(f"""SELECT substrate, factor, method, record_sha256 FROM {LATEST}
        WHERE task = 'I2' AND is_winner AND rank_high > 1 AND flags IS NOT NULL AND variant = ''
            AND access_class = 'z_alone' ORDER BY ALL LIMIT 1""")
    )
    own = f"(record_sha256, factor, variant) = ('{record}', '{factor}', '')"
    click(page.find_element(By.CSS_SELECTOR, f"#board a[href='#score-{substrate}.I2.{factor}']"))
    cell = page.find_element(By.ID, f"score-{substrate}.I2.{factor}")
    rivals = query(f"""SELECT method, variant FROM {LATEST}
        WHERE (substrate, task, factor) = ('{substrate}', 'I2', '{factor}')
            AND access_class = 'z_alone' AND rank_low = 1""")
    assert is_in_view(cell) and all(
        label(*name) in cell.find_element(By.CLASS_NAME, "rivals").text for name in rivals
    )

    click(score := page.find_element(By.ID, f"score-{substrate}.I2.{factor}.{method}"))
    flagged = [" ".join(line.text.split()) for line in score.find_elements(By.CLASS_NAME, "flagged")]
    strata = query(f"SELECT stratum, value, ci_low, ci_high, n FROM strata WHERE is_flagged AND {own}")
    assert sorted(flagged) == sorted(
        f"{name} ⚑ {interval(*numbers)}, n = {n}" for name, *numbers, n in strata
    )
    decodes = query(f"SELECT success, source_text, target_text, decoded_text FROM edit_items WHERE {own}")
    assert {(row[0] == "success", *row[1:]) for row in rows_in(score, ".decodes")} <= set(decodes)
    assert digest_of_file(file_behind(score.find_element(By.LINK_TEXT, "record.json"))) == record
    click(score.find_element(By.CSS_SELECTOR, "a[href^='#run-']"))
    assert is_in_view(
        page.find_element(By.ID, f"run-{record[:32]}").find_element(By.LINK_TEXT, "results.parquet")
    )


def test_every_link_leads_somewhere_and_every_score_to_a_file(page, query, published):
    ids, inner, files, per_score = (
        page.execute_script("""const all = own => [...document.querySelectorAll(own)];
        const runOf = score => document.getElementById(score.querySelector('a').hash.slice(1));
        return [all('[id]').map(own => own.id),
            all('a[href^="#"]').map(a => decodeURIComponent(a.hash.slice(1))),
            all('a[href^="../"]').map(a => a.getAttribute('href')),
            all('.entrant').map(runOf)
                .map(run => run.querySelectorAll('a[href$="results.parquet"]').length)]""")
    )
    assert len(ids) == len(set(ids)) and {own for own in inner if "=" not in own} <= set(ids)
    assert per_score == [1] * len(query(f"FROM {LATEST}"))
    assert all((published / "reports" / url2pathname(path)).is_file() for path in set(files))


def test_a_readers_kinds_of_failure_are_shown_and_their_text_stays_text(browser, published, tmp_path):
    with duckdb.connect(shutil.copy(published / "evidence/register.duckdb", tmp_path)) as register:
        score = f"FROM {LATEST} WHERE (task, factor, method) = ('R2', 'tense', 'linear_probe')"
        register.execute(
            f"""INSERT INTO files.failure_kinds SELECT record_sha256, task, factor, variant, split,
            'made_up', 3, 40, $1, 'past', $2 {score}""",
            [HOSTILE, "' onclick='&#34;"],
        )
        (substrate,) = register.execute(f"SELECT min(substrate) {score}").fetchone()
        write_text(tmp_path / "page.html", evidence_page(register))
    browser.get(f"{(tmp_path / 'page.html').as_uri()}#score-{substrate}.R2.tense.linear_probe")
    assert ("made up: 3 of 40", HOSTILE, "past", "' onclick='&#34;") in rows_in(
        browser, ".entrant[open] .decodes"
    )


@pytest.mark.parametrize(
    ("sentence", "wanted"),
    [
        (
            "Remarkably, we see an operator of the ridge kind edit word order for 95% of items.",
            "B1.order.ridge",
        ),
        (
            "Given passives, those readers collapse, naming agents only .13 of the time.",
            "B1.role-on-passives",
        ),
        ("Only some half of what the planner emits is decoded as we expected.", "B5.coverage"),
    ],
)
def test_a_sentence_in_other_words_finds_its_claim_first(page, sentence, wanted):
    page.find_element(By.ID, "words").send_keys(sentence)
    assert shown(page)[0] == wanted and len(shown(page)) < 20 and is_in_view(page.find_element(By.ID, wanted))


def test_from_the_first_screen_to_a_claims_run_and_file_and_back_to_the_same_place(page, query):
    ((run_id, sha256),) = query(
        f"SELECT mlflow_run_id, sha256 FROM claim_evidence WHERE claim_id = '{CLAIM}'"
    )
    page.find_element(By.LINK_TEXT, "Find a claim").click()
    press(page, "order operator")
    found = shown(page)
    click(page.find_element(By.ID, CLAIM))
    click(link := page.find_element(By.ID, CLAIM).find_element(By.CSS_SELECTOR, ".cell a"))
    run = page.find_element(By.ID, f"run-{run_id}")
    assert (
        is_in_view(run)
        and digest_of_file(file_behind(run.find_element(By.LINK_TEXT, "results.parquet"))) == sha256
    )
    page.back()
    until(page, lambda: is_in_view(link))
    page.execute_script("scrollBy(0, 123)")
    place = top_of(link)

    def is_back():
        link = page.find_element(By.ID, CLAIM).find_element(By.CSS_SELECTOR, ".cell a")
        return shown(page) == found and link.is_displayed() and abs(top_of(link) - place) < 2

    page.refresh()
    until(page, is_back)
    page.get("about:blank")
    page.back()
    until(page, is_back)
    page.back()
    until(page, lambda: page.current_url.endswith("#words=order+operator"))
    assert shown(page) == found and not page.find_element(By.ID, CLAIM).get_attribute("open")


def test_filtering_far_down_the_list_leaves_the_results_in_view(page):
    last = page.find_element(By.ID, shown(page)[-20])
    for narrow in (
        lambda: Select(page.find_element(By.ID, "study")).select_by_visible_text("B5"),
        lambda: page.find_element(By.ID, "words").send_keys("operator"),
    ):
        page.execute_script("arguments[0].scrollIntoView(); scrollBy(0, 400)", last)
        narrow()
        last = page.find_element(By.ID, shown(page)[0])
        assert is_in_view(last) and is_in_view(page.find_element(By.ID, "words"))


@pytest.mark.parametrize("mistyped", ["B5.order-operater", "verdict=mixt", "100%", "<b>run-0"])
def test_a_mistyped_link_says_so(page, address, mistyped):
    page.get(f"{address}#{mistyped}")
    notice = page.find_element(By.ID, "lost")
    assert is_in_view(notice) and f"“{mistyped.rpartition('=')[2]}”" in notice.text
    assert shown(page)[0] == CLAIM or not mistyped.startswith("B5")
    page.get(f"{address}#{CLAIM.lower()}")
    assert not notice.is_displayed() and is_in_view(page.find_element(By.ID, CLAIM))


def test_a_cell_of_an_uninformative_claim_does_not_say_that_it_agrees(page, query, address):
    ((claim_id,),) = query("SELECT min(claim_id) FROM claims WHERE verdict = 'uninformative'")
    page.get(f"{address}#{claim_id}")
    cell = page.find_element(By.ID, claim_id).find_element(By.CLASS_NAME, "cell").text
    assert "uninformative" in cell and "agrees" not in cell


def test_the_command_in_a_claims_reason_is_set_as_code(page, address):
    page.get(f"{address}#{CLAIM}")
    why = page.find_element(By.ID, CLAIM).find_element(By.XPATH, ".//p[b='Why:']")
    assert why.find_element(By.TAG_NAME, "code").text == "taebench repro --profile sonar"
    assert "`" not in why.text


def test_a_claim_is_found_by_its_wording_its_number_a_hash_or_its_verdict(page, query):
    assert sorted(shown(page)) == [name for (name,) in query("SELECT claim_id FROM claims ORDER BY 1")]
    ((statement, sha256, run_id),) = query(
        "SELECT statement, sha256, mlflow_run_id FROM claim_evidence JOIN claims USING (claim_id)"
        f" WHERE claim_id = '{CLAIM}'"
    )
    words = page.find_element(By.ID, "words")
    for typed in (statement, ".94", sha256[:10], run_id):
        words.clear()
        words.send_keys(typed)
        assert CLAIM in shown(page) and len(shown(page)) < 30
    words.clear()
    Select(page.find_element(By.ID, "verdict")).select_by_value("mixed")
    assert sorted(shown(page)) == [
        name for (name,) in query("SELECT claim_id FROM claims WHERE verdict = 'mixed' ORDER BY 1")
    ]


def test_a_claims_link_leads_to_its_cell_run_file_and_command_and_back_works(page, query, address, published):
    ((substrate, phase, n, run_id, path, sha256),) = query(
        "SELECT substrate, coalesce('contract ' || contract, phase), n, mlflow_run_id, path, sha256"
        f" FROM claim_evidence WHERE claim_id = '{CLAIM}'"
    )
    page.get(f"{address}#{CLAIM}")
    claim = page.find_element(By.ID, CLAIM)
    cell = claim.find_element(By.CLASS_NAME, "cell").text
    assert all(part in cell for part in (substrate, phase, "vocabulary split", "dose 1", f"n = {n}"))
    assert sha256 in claim.text and f"verify --rerun {CLAIM}" in claim.text
    link = claim.find_element(By.LINK_TEXT, path.rpartition("/")[2])
    assert link.get_attribute("href") == (published / path).as_uri() and f"{link.text} {sha256}" in claim.text

    claim.find_element(By.CSS_SELECTOR, ".cell a").click()
    assert f"verify --rerun {run_id}" in page.find_element(By.ID, f"run-{run_id}").text
    page.back()
    assert page.current_url.endswith(f"#{CLAIM}")
    WebDriverWait(page, 30).until(lambda _: page.switch_to.active_element.text.startswith(CLAIM))


def test_the_decodes_under_a_cell_are_that_cells_own(page, query, address):
    page.get(f"{address}#{CLAIM}")
    rows = page.find_element(By.ID, CLAIM).find_elements(By.CSS_SELECTOR, ".decodes tr:not(.heading)")
    own = query(f"""SELECT if(success, 'success', 'failure'), source_text, decoded_text
        FROM edit_items JOIN claim_evidence USING (run_key, factor, variant, split, dose)
        WHERE claim_id = '{CLAIM}'""")
    assert rows and {tuple(td.text for td in row.find_elements(By.TAG_NAME, "td")) for row in rows} <= set(
        own
    )


def test_the_keyboard_alone_finds_and_opens_a_claim(page):
    press(page, Keys.TAB * 3, Keys.ENTER)
    press(page, CLAIM + " 0.94")
    assert shown(page) == [CLAIM]
    press(page, Keys.TAB * 3, Keys.ENTER)
    assert page.find_element(By.ID, CLAIM).get_attribute("open") and page.current_url.endswith(CLAIM)
    page.back()
    assert page.find_element(By.ID, "words").get_attribute("value") == CLAIM + " 0.94"


def test_nothing_is_wider_than_a_phone(page):
    metrics = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": False}
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    try:
        # To draw every score would take a quarter of a minute.
        opened = "details:not(.entrant), .entrant[id$='I2.order.ridge']"
        page.execute_script("document.querySelectorAll(arguments[0]).forEach(own => own.open = true)", opened)
        page.find_element(By.CLASS_NAME, "strata")
        assert page.execute_script("return document.documentElement.scrollWidth") <= 360
    finally:
        page.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


@pytest.mark.slow
def test_mlflow_goes_from_a_claim_to_its_value_and_item_rows_after_a_move(published, browser, query):
    ((value, low, high, name),) = query(
        "SELECT value, ci_low, ci_high, method || ' on ' || substrate FROM claim_evidence"
        f" WHERE claim_id = '{CLAIM}'"
    )
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert "--port" in command("taebench", "ui", "--port", port, cwd=published, ok=False).stderr
    moved = published.rename(published.with_name("déplacé ici"))
    try:
        with serving("taebench", "ui", CLAIM, cwd=moved) as (_, server):
            browser.get(server.stdout.readline().split()[-1])
            # The claim rests on one run, so the address is that run's.
            assert browser.find_element(By.XPATH, f"//h2[contains(., '{name} (final, contract 3')]").text
            row = browser.find_element(By.XPATH, f"//tr[td/code[text()='{CLAIM}']]")
            assert f"{value:.3f} ({low:.3f} to {high:.3f})" in " ".join(
                row.get_attribute("innerText").split()
            )
            browser.find_element(By.XPATH, "//*[@role='tab'][normalize-space()='Artifacts']").click()
            browser.find_element(By.XPATH, "//*[text()='items']").click()
            browser.find_element(By.XPATH, "//*[text()='order.csv']").click()
            assert browser.find_element(By.XPATH, "//td[starts-with(normalize-space(), 'The ')]").text
        assert CLAIM in command("taebench", "trace", CLAIM, cwd=moved).stdout
    finally:
        moved.rename(published)
