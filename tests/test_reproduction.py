"""Reproducing leaves the committed runs in place, and ends with a comparison."""

from pathlib import Path

from support import git
from toy import SHELF, publish_all, run_stages, score_run

from taebench.provenance.records.publishing import prune, publish
from taebench.review.history import against_committed


def commit_all():
    git("add", "evidence", cwd=".")
    git("commit", "--message", "Evidence", cwd=".")


def reproduced(value):
    run_stages(value=value)
    publish(
        SHELF, {name: Path("work/toy", name, "records") for name in ("cohorts", "score")}, (), keep_all=True
    )
    return "\n".join(against_committed(Path.cwd(), "toy"))


def test_other_results_delete_no_committed_file_until_they_are_pruned(root):
    commit_all()
    old = score_run().folder
    reproduced(0.5)
    assert git("ls-files", "--deleted", cwd=root).stdout == "" and score_run().folder != old
    assert prune(SHELF, ()) == 1 and not old.exists() and publish_all().current == 2


def test_the_comparison_says_what_matches_what_moved_and_which_verdicts_changed(root):
    assert reproduced(0.8) == ""
    commit_all()
    assert "every record has the same bytes" in reproduced(0.8)
    assert "1 of 1 values match.\nNo verdict changed." in reproduced(0.8001)
    assert "1 moved, by a median of 0.010, and 0 left their committed interval" in reproduced(0.81)
    said = reproduced(0.5)
    assert "0 of 1 values match" in said and "and 1 left" in said
    assert "order vocabulary dose 1.0 rate: 0.800 → 0.500" in said and "T1.high (agrees → differs)" in said
