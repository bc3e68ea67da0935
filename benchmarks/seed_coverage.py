"""Train each organism again with other seeds, and print its worst coverage on the vocabulary split.

Usage: python benchmarks/seed_coverage.py SEED...
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from taebench.language.certifier import Certifier
from taebench.language.cohorts import PRIMARY_SPLIT, Cohorts, build_cohorts
from taebench.language.roles import build_corpus
from taebench.pipeline.parameters import load_params
from taebench.protocol.certification import certify
from taebench.protocol.encodings import Encodings
from taebench.substrates.kind import Materials
from taebench.substrates.organism import Organism, train_organism

params = load_params()
corpus = build_corpus(params.corpus)
test = Cohorts(*(rows[rows.split == PRIMARY_SPLIT] for rows in build_cohorts(params.cohorts)))
texts = test.texts()
for name, settings in params.organisms.items():
    for seed in map(int, sys.argv[1:]):
        recipe = settings.training.model_copy(update={"seed": seed})
        with TemporaryDirectory() as folder:
            train_organism(
                Materials(name, settings.model_copy(update={"training": recipe}), Path(folder), corpus=corpus)
            )
            organism = Organism(Path(folder))
        items = certify(test, organism, Encodings(texts, organism.encode(texts)), Certifier()).items
        print(f"{name}, seed {seed}: {items.groupby('factor').certified.mean().min():.3f}", flush=True)
