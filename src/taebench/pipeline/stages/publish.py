"""Stage: copy finished run records into evidence/runs/, and delete none. It also runs alone."""

from pathlib import Path

from taebench.pipeline.plan import ON_NATURAL_TEXT, ON_SENTENCES, SUBMITTED, Plan
from taebench.pipeline.stage import data_folder
from taebench.provenance.records.published import RUNS
from taebench.provenance.records.publishing import publish
from taebench.studies.table import STUDIES
from taebench.substrates.loading import KINDS

SUBSTRATE_STAGES = ("encode", "certify", "score")


def _is_left_out(profile: str, substrate: str) -> bool:
    """Return whether a substrate's stage made no checkpoint, because no method needs it."""
    return (folder := data_folder(profile, "train", substrate)).is_dir() and not any(folder.iterdir())


def run(profile: str, *stages: str) -> None:
    """Publish the records of every run that the profile's parameters call for.

    `stages` names the pipeline's stages that run only once, and includes "study" if it has the studies.
    """
    plan = Plan(profile)
    # The list comes from the parameters, because work/ keeps the outputs of dropped substrates.
    origins = [
        *(name for name in stages if name != "study"),
        *(f"train/{name}" for name in plan.names(*KINDS) if not _is_left_out(profile, name)),
        *(f"{stage}/{name}" for stage in SUBSTRATE_STAGES for name in plan.benchmarked),
        *(f"score/{SUBMITTED}/{name}" for name in plan.names("submissions")),
        *(
            f"{stage}/{name}"
            for stage in ("sentences", f"score/{ON_SENTENCES}")
            for name in plan.names("sentences")
        ),
        *(f"score/{ON_NATURAL_TEXT}/{name}" for name in plan.names("natural_edits")),
        *(f"positive-controls/{name}" for name in plan.names("positive_controls")),
        *(f"second-tries/{name}" for name in plan.names("second_tries")),
        *(f"study/{study}" for study in STUDIES if "study" in stages and plan.subjects(study)),
    ]
    sources = {origin: Path("work", profile, origin, "records") for origin in origins}
    done = publish(RUNS / profile, sources, (), keep_all=True)
    print(f"{RUNS / profile}: {done.current} current runs, {done.added} added")
    if done.not_built:
        print(f"Not built here, so left as published: {', '.join(done.not_built)}")
