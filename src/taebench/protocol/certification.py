"""Find the items that the decoder can express. They are the denominator of every score."""

import pandas as pd

from taebench.language.certifier import Certifier
from taebench.language.cohorts import Cohorts, factor_of, source_parses, target_parses
from taebench.language.factors import FACTORS
from taebench.protocol.encodings import Encodings
from taebench.protocol.energy import apply_edits
from taebench.protocol.outcomes import judge_edit, says
from taebench.substrates.protocol import Substrate


def certify_items(
    items: pd.DataFrame, substrate: Substrate, encodings: Encodings, certifier: Certifier
) -> pd.DataFrame:
    """Return `items` with their decodes and the columns `certified` and `oracle_success`.

    An item is certified if its source and its counterfactual both decode to what they say. The
    oracle succeeds if the true edit at dose 1 reaches the target and preserves the rest.
    """
    z, ideal = encodings.under_test(items.source_text), encodings.moved(items.source_text, items.target_text)
    oracle = apply_edits(z, ideal - z, ideal, 1.0)
    decodes = [substrate.decode(vectors) for vectors in (z, encodings.of(items.target_text), oracle.vectors)]
    natives, of_targets, of_oracles = map(certifier.parse, decodes)
    wanted, factors = target_parses(items), [factor_of(cohort).name for cohort in items.factor]
    return items.assign(
        native_decode=decodes[0],
        # Reading asks about x′ too, and on L4 asks it of the planner's vector.
        target_decode=substrate.decode(encodings.under_test(items.target_text))
        if encodings.planned
        else decodes[1],
        oracle_decode=decodes[2],
        certified=~encodings.lacks(items.source_text.tolist())
        & [
            says(native, source, FACTORS[factor].slots) and says(of_target, target, FACTORS[factor].slots)
            for native, source, of_target, target, factor in zip(
                natives, source_parses(items), of_targets, wanted, factors, strict=True
            )
        ],
        oracle_success=oracle.valid
        & [judge_edit(*edit).success for edit in zip(of_oracles, wanted, factors, natives, strict=True)],
    )


def _certify_joined(
    joined: pd.DataFrame, substrate: Substrate, encodings: Encodings, certifier: Certifier
) -> pd.DataFrame:
    decodes = substrate.decode(encodings.of(joined.joined_text))
    found, wanted = map(certifier.meanings, (decodes, joined.joined_text.tolist()))
    given = ~encodings.lacks(joined.first_text.tolist()) & ~encodings.lacks(joined.second_text.tolist())
    return joined.assign(
        native_decode=decodes, certified=given & [a == b for a, b in zip(found, wanted, strict=True)]
    )


def certify(cohorts: Cohorts, substrate: Substrate, encodings: Encodings, certifier: Certifier) -> Cohorts:
    """Return the test items and joined sentences, with their decodes and whether each is certified."""
    items, joined = (table[table.role == cohorts.test_role].reset_index(drop=True) for table in cohorts)
    return Cohorts(
        certify_items(items, substrate, encodings, certifier),
        _certify_joined(joined, substrate, encodings, certifier),
    )


def coverage(certified: Cohorts) -> dict[str, float]:
    """Return the share of items that are certified, under the keys "coverage/SPLIT/FACTOR"."""
    rows = pd.concat([certified.items, certified.joined.assign(factor="joined")])
    shares = rows.groupby(["split", "factor"]).certified.mean()
    return {f"coverage/{split}/{factor}": float(share) for (split, factor), share in shares.items()}
