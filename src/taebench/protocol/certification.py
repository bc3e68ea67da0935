"""Which items the decoder can express. They are the denominator of every score."""

import pandas as pd

from taebench.language.certifier import Certifier
from taebench.language.cohorts import BALANCED, Cohorts, sources, targets
from taebench.protocol.encodings import Encodings
from taebench.protocol.energy import apply_edits
from taebench.protocol.outcomes import judge_edit, says
from taebench.substrates.protocol import Substrate


def _certify_items(
    items: pd.DataFrame, substrate: Substrate, encodings: Encodings, certifier: Certifier
) -> pd.DataFrame:
    z, z_target = encodings.of(items.source_text), encodings.of(items.target_text)
    oracle = apply_edits(z, z_target - z, z_target, 1.0)
    decodes = [substrate.decode(vectors) for vectors in (z, z_target, oracle.vectors)]
    natives, of_targets, of_oracles = map(certifier.parse, decodes)
    wanted, factors = targets(items), items.factor.replace(BALANCED, "order")
    return items.assign(
        native_decode=decodes[0],
        target_decode=decodes[1],
        oracle_decode=decodes[2],
        certified=[
            says(native, source) and says(of_target, target)
            for native, source, of_target, target in zip(
                natives, sources(items), of_targets, wanted, strict=True
            )
        ],
        oracle_success=oracle.valid
        & [judge_edit(*edit).success for edit in zip(of_oracles, wanted, factors, natives, strict=True)],
    )


def _certify_joined(
    joined: pd.DataFrame, substrate: Substrate, encodings: Encodings, certifier: Certifier
) -> pd.DataFrame:
    decodes = substrate.decode(encodings.of(joined.joined_text))
    found, wanted = (
        [[clause.proposition for clause in clauses] for clauses in certifier.clauses(texts)]
        for texts in (decodes, joined.joined_text.tolist())
    )
    return joined.assign(
        native_decode=decodes, certified=[a == b for a, b in zip(found, wanted, strict=True)]
    )


def certify(cohorts: Cohorts, substrate: Substrate, encodings: Encodings, certifier: Certifier) -> Cohorts:
    """The test items, with their native decodes and whether each is certified."""
    items, joined = (table[table.role == "pilot"].reset_index(drop=True) for table in cohorts)
    return Cohorts(
        _certify_items(items, substrate, encodings, certifier),
        _certify_joined(joined, substrate, encodings, certifier),
    )


def coverage(certified: Cohorts) -> dict[str, float]:
    rows = pd.concat([certified.items, certified.joined.assign(factor="joined")])
    shares = rows.groupby(["split", "factor"]).certified.mean()
    return {f"coverage/{split}/{factor}": float(share) for (split, factor), share in shares.items()}
