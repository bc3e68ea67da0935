"""What a profile's parameters ask for: which substrates, method families and studies."""

from pathlib import Path
from typing import Any

from taebench.base.roots import params_file
from taebench.base.yaml_files import lookup, read_yaml
from taebench.methods.built_in import families_in
from taebench.studies import table
from taebench.substrates.loading import KINDS

# These folders lie beside the substrates' under work/PROFILE/score/. No substrate's name starts like them.
SUBMITTED, ON_SENTENCES, ON_NATURAL_TEXT = "_submitted", "_sentences", "_natural"
_LISTED_UNDER = {"autoencoders": "substrates", "natural": "natural_substrates", "listed": "round_trips"}


def sections_in(group: str) -> list[str]:
    """Return the sections of params.yaml whose substrates belong to a group, such as "planners"."""
    return [name for name, kind in KINDS.items() if group in kind.groups]


def members_of(group: str, document: Any) -> dict[str, str]:
    """Return the substrates of a params.yaml that belong to a group, each with the section that lists it."""
    return {
        name: section
        for section, kind in KINDS.items()
        for name in lookup(document, section) or ()
        if group in (*kind.groups, *kind.groups_of(name))
    }


def subject_keys(subjects: str, document: Any = None) -> list[str]:
    """Return the keys of params.yaml that may list a study's subjects, or that do so in `document`."""
    if subjects in _LISTED_UNDER:
        return [_LISTED_UNDER[subjects]]
    return list(dict.fromkeys([*sections_in(subjects), *members_of(subjects, document).values()]))


class Plan:
    """The names that a profile's params.yaml lists. It trusts the stage `check` to have validated them."""

    def __init__(self, profile: str, root: Path = Path()) -> None:
        self.document: Any = read_yaml(root / params_file(profile, root))

    def names(self, *keys: str) -> list[str]:
        """Return the names that are listed under these dotted keys."""
        return [name for key in keys for name in lookup(self.document, key) or ()]

    @property
    def benchmarked(self) -> list[str]:
        """The substrates that methods run on."""
        return self.names("substrates", "replicates.substrates")

    @property
    def needed_by_methods(self) -> list[str]:
        """The substrates that methods run on, and the spaces that planners write into."""
        planners = (
            f"{section}.{name}" for section in sections_in("planners") for name in self.names(section)
        )
        return [*self.benchmarked, *(lookup(self.document, f"{planner}.space") for planner in planners)]

    @property
    def autoencoders(self) -> list[str]:
        """The substrates that every method runs on, without the planners."""
        return [
            name for name in self.names("substrates") if name not in members_of("planners", self.document)
        ]

    @property
    def families(self) -> list[str]:
        """The method families that run."""
        return families_in(self.document)

    def subjects(self, study: str) -> list[str]:
        """Return the substrates that a study runs on."""
        subjects = table.STUDIES[study].subjects
        if subjects not in _LISTED_UNDER:
            return list(members_of(subjects, self.document))
        return self.autoencoders if subjects == "autoencoders" else self.names(_LISTED_UNDER[subjects])
