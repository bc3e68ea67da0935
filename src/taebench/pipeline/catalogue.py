"""Which studies there are, and what a profile's parameters ask for."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

from taebench.pipeline.stage import params_file
from taebench.yaml_files import lookup, read_yaml

FAMILIES = ("baselines", "probes", "ridge", "das", "dictionaries", "composition", "effects")
# Beside the substrates' folders under work/PROFILE/score/. No substrate's name starts like these.
SUBMITTED, ON_SENTENCES = "_submitted", "_sentences"
PLANNER_SECTIONS = ("planners", "brought_planners")
# The sections of a params.yaml that make a checkpoint, each with its DVC stage and script.
CHECKPOINT_STAGES = {
    "sonar": ("locate-sonar", "locate_sonar"),
    "organisms": ("train-organism", "train_organism"),
    "pretrained": ("train-decoder", "train_decoder"),
    "miniatures": ("train-miniature", "train_miniature"),
    "natural_organisms": ("train-natural", "train_natural"),
    "plugins": ("bring-substrate", "bring_substrate"),
    "borrowed": ("borrow", "borrow"),
    "planners": ("train-planner", "train_planner"),
    "brought_planners": ("bring-planner", "bring_planner"),
}
Subjects = Literal["autoencoders", "organisms", "natural", "planners"]
# The keys that list each kind of subject.
SUBJECT_KEYS: dict[Subjects, tuple[str, ...]] = {
    "autoencoders": ("substrates",),
    "organisms": ("organisms", "miniatures", "sonar", "plugins"),
    "natural": ("natural_substrates",),
    "planners": PLANNER_SECTIONS,
}


class Study(NamedTuple):
    # Under taebench.studies.
    module: str
    subjects: Subjects


# B4 is measured by the stage `calibrate`. Q1 and Q2 are the manuscript's open questions.
STUDIES = {
    "S01": Study("composer_ablation", "autoencoders"),
    "S02": Study("reader_subspace", "autoencoders"),
    "S03": Study("bag_of_words", "natural"),
    "S04": Study("natural_steering", "natural"),
    "S05": Study("unbinding", "autoencoders"),
    "S06": Study("invariant_masks", "autoencoders"),
    "S07": Study("token_remainder", "natural"),
    "S08": Study("matched_access", "autoencoders"),
    "B1": Study("operator_and_position", "autoencoders"),
    "B2": Study("role_labels", "organisms"),
    "B3": Study("breaker", "autoencoders"),
    "B5": Study("planner_transfer", "planners"),
    "Q1": Study("involution", "autoencoders"),
    "Q2": Study("remainder_transfer", "autoencoders"),
}


class Plan:
    """A profile's parameters, as names. The stage `check` has validated them."""

    def __init__(self, profile: str, root: Path = Path()) -> None:
        self.document: Any = read_yaml(root / params_file(profile, root))

    def names(self, *keys: str) -> list[str]:
        return [name for key in keys for name in lookup(self.document, key) or ()]

    @property
    def benchmarked(self) -> list[str]:
        return self.names("substrates", "replicates.substrates")

    @property
    def autoencoders(self) -> list[str]:
        return [name for name in self.names("substrates") if name not in self.names(*PLANNER_SECTIONS)]

    def subjects(self, study: str) -> list[str]:
        kind = STUDIES[study].subjects
        return self.autoencoders if kind == "autoencoders" else self.names(*SUBJECT_KEYS[kind])
