"""What can be tried before any pipeline has run."""

import json
from contextlib import chdir

import numpy as np
import pytest
from typer.testing import CliRunner

from taebench.api import Project, TaeBenchError
from taebench.cli.commands import app
from taebench.language.factors import FACTORS
from taebench.pipeline.new_project import create_study
from taebench.pipeline.smoke import override
from taebench.protocol.encodings import Encodings
from taebench.protocol.tasks import TASKS

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    create_study(folder := tmp_path_factory.mktemp("quick"))
    override(
        folder / "params.yaml",
        {"cohorts": {"language": "wide", "test_items": 30}, "corpus": {"language": "wide"}},
    )
    return Project(folder)


def test_one_command_lists_what_there_is_even_outside_a_project(tmp_path):
    with chdir(tmp_path):
        listed = json.loads(CliRunner().invoke(app, ["list", "--format", "json"]).output)
    assert {"substrate": "t5", "weights": "published", "scored here": "no"} in listed["substrates"]
    assert [row["factor"] for row in listed["factors"]] == list(FACTORS)
    assert [row["task"] for row in listed["tasks"]] == list(TASKS)
    assert {"method": "ridge", "kind": "method", "tasks": "I1 I2"} in listed["methods"]


@pytest.mark.parametrize(
    ("factor", "wanted"),
    [("tense", "The nurse thanked the pilot."), ("patient_number", "The nurse thanks the pilots.")],
)
def test_a_sentence_is_edited_on_published_weights_with_no_stage_built(project, factor, wanted):
    rows = project.edit("The nurse thanks the pilot.", factor, substrate="organism-64", doses=[1], quick=True)
    rows = rows.set_index("method")
    assert (rows.decoded_text["ridge"], rows.success["ridge"], rows.success["isotropic"]) == (
        wanted,
        True,
        False,
    )
    assert not (project.root / "work").exists()


def test_a_sentence_outside_the_grammar_needs_its_target(project):
    with pytest.raises(TaeBenchError, match="cannot edit voice in 'It rained"):
        project.edit("It rained.", "voice", substrate="organism-64")


def test_a_table_on_demand_gives_the_encoders_vectors_and_makes_none_twice(project, monkeypatch):
    substrate, texts = project.substrate("organism-64"), ["The hen saw the old fox.", "The fox saw the hen."]
    expected, table = substrate.encode(texts), Encodings.on_demand(substrate)
    table.of(texts[1:])
    assert np.array_equal(table.of(texts), expected)
    monkeypatch.setattr(substrate, "encode", None)
    assert np.array_equal(table.of(texts[::-1]), expected[::-1])
