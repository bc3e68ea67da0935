"""Stage: put the finished records on the shelf in evidence/runs/. It also runs alone, after a failure."""

from pathlib import Path

from taebench.pipeline.catalogue import CHECKPOINT_STAGES, STUDIES, Plan
from taebench.provenance.claims import load_claims
from taebench.provenance.publishing import publish
from taebench.provenance.shelf import RUNS

SINGLE_STAGES = ("cohorts", "corpus", "calibrate", "sensitivity", "audit")
NATURAL_STAGES = ("natural-text", "natural-items")
SUBSTRATE_STAGES = ("encode", "certify", "score")


def run(profile: str) -> None:
    plan = Plan(profile)
    # From the parameters, because work/ keeps the outputs of substrates that have been dropped.
    origins = [
        *(
            name
            for name in SINGLE_STAGES
            if name not in ("sensitivity", "audit") or "sensitivity" in plan.document
        ),
        *(NATURAL_STAGES if "natural" in plan.document else ()),
        *(f"train/{name}" for name in plan.names(*CHECKPOINT_STAGES)),
        *(f"{stage}/{name}" for stage in SUBSTRATE_STAGES for name in plan.benchmarked),
        *(f"study/{study}" for study in STUDIES if plan.subjects(study)),
    ]
    cited = {sha256 for _, claim in load_claims(Path()) for sha256 in claim.cites}
    done = publish(
        RUNS / profile, {origin: Path("work", profile, origin, "records") for origin in origins}, cited
    )
    print(f"{RUNS / profile}: {done.current} current runs, {done.added} added, {done.pruned} pruned")
    if done.not_built:
        print(f"Not built here, so left as published: {', '.join(done.not_built)}")
