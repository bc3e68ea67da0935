"""Find the items that the decoder can express. They are the denominator of every score."""

import pandas as pd

from taebench.language.certifier import Certifier
from taebench.language.cohorts import Cohorts
from taebench.protocol.encodings import Encodings
from taebench.protocol.energy import apply_edits
from taebench.protocol.judging import CertifierJudge, EditJudge
from taebench.substrates.protocol import Substrate


def certify_items(
    items: pd.DataFrame, substrate: Substrate, encodings: Encodings, judge: EditJudge
) -> pd.DataFrame:
    """Return `items` with their decodes and the columns `certified` and `oracle_success`.

    An item is certified if its source and its counterfactual both decode to what they say. The
    oracle succeeds if the true edit at dose 1 reaches the target and preserves the rest.
    """
    z, ideal = encodings.under_test(items.source_text), encodings.moved(items.source_text, items.target_text)
    oracle = apply_edits(z, ideal - z, ideal, 1.0)
    natives, of_targets, of_oracles = map(
        substrate.decode, (z, encodings.of(items.target_text), oracle.vectors)
    )
    # Reading asks about x′ too, and on L4 asks it of the planner's vector.
    asked = substrate.decode(encodings.under_test(items.target_text)) if encodings.planned else of_targets
    items = items.assign(native_decode=natives, target_decode=asked, oracle_decode=of_oracles)
    return items.assign(
        certified=~encodings.lacks(items.source_text.tolist()) & judge.expresses(items, natives, of_targets),
        oracle_success=oracle.valid
        & [bool(own and own.success) for own in judge.outcomes(items, of_oracles)],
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
        certify_items(items, substrate, encodings, CertifierJudge(certifier)),
        _certify_joined(joined, substrate, encodings, certifier),
    )


def coverage(certified: Cohorts) -> dict[str, float]:
    """Return the share of items that are certified, under the keys "coverage/SPLIT/FACTOR"."""
    rows = pd.concat([certified.items, certified.joined.assign(factor="joined")])
    shares = rows.groupby(["split", "factor"]).certified.mean()
    return {f"coverage/{split}/{factor}": float(share) for (split, factor), share in shares.items()}
