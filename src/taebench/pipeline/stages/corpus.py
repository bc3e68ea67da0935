"""Stage: draw the sentences that substrates are trained on."""

from taebench.base.tables import write_table
from taebench.language.roles import CorpusSettings, build_corpus
from taebench.pipeline.stage import Stage


def run(profile: str) -> None:
    """Save the profile's training sentences as corpus.parquet, and record how many there are."""
    stage = Stage(profile, "corpus", modules=[__name__])
    corpus = build_corpus(stage.settings("corpus", CorpusSettings))
    write_table(stage.data / "corpus.parquet", corpus)
    stage.record(metrics={"sentences": len(corpus), "distinct_sentences": corpus.text.nunique()})
