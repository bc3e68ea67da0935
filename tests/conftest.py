import pytest
from hypothesis import settings

from taebench.language.certifier import Certifier
from taebench.language.cohorts import CohortSettings, build_cohorts
from taebench.protocol.bench import Bench
from taebench.protocol.certification import certify
from taebench.protocol.encodings import Encodings
from taebench.substrates.authored import AuthoredCode

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def cohorts():
    return build_cohorts(
        CohortSettings(seed=0, fitting_items=600, validation_items=60, test_items=90, test_joined=45)
    )


@pytest.fixture(scope="session")
def bench(cohorts):
    """The slot-sum code, on which the right answer to every task is known."""
    code, certifier, texts = (
        AuthoredCode(d_z=192, interaction=0, noise=0.1, seed=0),
        Certifier(),
        cohorts.texts(),
    )
    encodings = Encodings(texts, code.encode(texts))
    return Bench(
        code, cohorts, encodings, certify(cohorts, code, encodings, certifier), certifier, code.omits
    )
