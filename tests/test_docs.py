"""Every code block in the README and the docs is run, here or by the test file that `RUN_BY` names."""

import os
import re
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from manual import PAGES, blocks, follow
from ruamel.yaml import YAML
from support import ROOT, command
from toy import CLAIMS

from taebench.base.files import write_json, write_text
from taebench.pipeline.parameters import load_params
from taebench.pipeline.smoke import override
from taebench.provenance.claims.claim import load_claims

# For each page, the test file that runs each of its blocks, or the one that runs them all.
RUN_BY = {
    "README.md": ["docs", "committed_evidence"],
    "docs/certifier.md": ["docs"],
    "docs/claims.md": ["docs", "docs"],
    "docs/entering.md": "packs",
    "docs/extending.md": "extending",
    "docs/final.md": ["final"],
    "docs/own-data.md": "study",
    "docs/own-factors.md": "own_factors",
    "docs/own-methods.md": "study",
    "docs/reviewing.md": "committed_evidence",
    "docs/substrates.md": ["reference_profile", "docs", "docs"],
    "docs/writing.md": ["committed_evidence"],
}


@pytest.mark.parametrize("page", PAGES)
def test_no_block_is_left_out(page):
    runners = RUN_BY.get(page, [])
    assert isinstance(runners, str) or len(runners) == len(blocks(page))
    for name in [runners] if isinstance(runners, str) else runners:
        assert f'blocks("{page}"' in (ROOT / f"tests/test_{name}.py").read_text()


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text()):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.+)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_the_readmes_two_commands_lead_to_the_pipeline_and_the_tests():
    # A dry run: the one is the smoke tests' pipeline at full size, and the other is running this test.
    dry = os.environ | {"MAKEFLAGS": "--dry-run"}
    shown = command("bash", "-ec", blocks("README.md")[0].text, cwd=ROOT, env=dry).stdout
    assert "taebench repro --profile default" in shown and "pytest" in shown


@pytest.mark.integration
def test_the_certifier_prints_what_its_page_shows():
    line, printed = blocks("docs/certifier.md")[0].text.split("\n", 1)
    assert command("bash", "-ec", line.removeprefix("$ "), cwd=ROOT).stdout == printed


@pytest.mark.integration
def test_the_example_claim_is_checked_against_the_example_import(root):
    claim, importing = blocks("docs/claims.md")
    header = CLAIMS.partition("claims:")[0].replace("T1", "S01")
    write_text(root / "evidence/claims/S01.yaml", f"{header}claims:\n{claim.text}")
    assert "S01.composer" in {own.id for _, own in load_claims(root)}
    write_json(root / "figures/data.json", {"composition": {"full": 0.5512}})
    write_text(root / "results/notes.txt", "Made up.")
    assert "S01.composer: archive_matches" in follow(importing, root)


@pytest.mark.integration
def test_a_planners_requests_are_written_and_its_section_is_valid(root):
    _, asking, section = blocks("docs/substrates.md")
    write_text(params := Path("stages/sonar/params.yaml"), (ROOT / "stages/sonar/params.yaml").read_text())
    follow(asking, root)
    asked = pd.read_parquet("asked.parquet")
    assert {"prompt", "expected_text", "agent"} <= set(asked) and len(asked) > 1000
    asked.assign(vector=[[0.0]] * len(asked)).to_parquet("mimir.parquet")
    override(params, YAML(typ="safe").load(section.text))
    assert load_params(params).brought_planners["mimir"].space == "sonar"


def test_the_package_the_citation_and_the_changelog_name_one_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert YAML(typ="safe").load(ROOT / "CITATION.cff")["version"] == version
    assert re.findall(r"^## (\d.+)", (ROOT / "CHANGELOG.md").read_text(), re.M)[0] == version
