"""Stage: put the finished records on the shelf in evidence/runs/. It also runs alone, after a failure."""

from pathlib import Path

from taebench.pipeline.stage import PARAMS
from taebench.provenance.claims import load_claims
from taebench.provenance.publishing import publish
from taebench.provenance.shelf import RUNS
from taebench.yaml_files import read_yaml

SINGLE_STAGES = ("cohorts", "corpus", "calibrate", "sensitivity", "audit")
SUBSTRATE_STAGES = ("encode", "certify", "score")


def run(profile: str) -> None:
    params = read_yaml(PARAMS)
    # From the parameters, because work/ keeps the outputs of substrates that have been dropped.
    origins = [
        *SINGLE_STAGES,
        *(f"train/{name}" for name in [*params["organisms"], *params["pretrained"]]),
        *(f"{stage}/{name}" for stage in SUBSTRATE_STAGES for name in params["substrates"]),
    ]
    cited = {sha256 for _, claim in load_claims(Path()) for sha256 in claim.cites}
    done = publish(
        RUNS / profile, {origin: Path("work", profile, origin, "records") for origin in origins}, cited
    )
    print(f"{RUNS / profile}: {done.current} current runs, {done.added} added, {done.pruned} pruned")
    if done.not_built:
        print(f"Not built here, so left as published: {', '.join(done.not_built)}")
