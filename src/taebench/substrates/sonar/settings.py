"""Settings for where a model of SONAR's architecture comes from, and how it is decoded.

This module is quick to import.
"""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, model_validator

from taebench.base.settings import Settings
from taebench.base.yaml_files import load_yaml, lookup, read_yaml

Part = Literal["encoder", "decoder", "tokenizer"]
Precision = Literal["float32", "int8-vocabulary", "int8", "bfloat16"]
CARD_NAMES: dict[Part, str] = {"encoder": "text_sonar_basic_encoder", "decoder": "text_sonar_basic_decoder"}
PUBLISHED_AT = "https://dl.fbaipublicfiles.com/SONAR/"
FILE_NAMES: dict[Part, str] = {
    "encoder": "sonar_text_encoder.pt",
    "decoder": "sonar_text_decoder.pt",
    "tokenizer": "sentencepiece.source.256000.model",
}
# This file in a model's folder holds asset cards for files that have other names or sizes than Meta's.
CARDS_FILE = "cards.yaml"
LANGUAGE = "eng_Latn"
# Only Meta's own weights may have this substrate name.
RESERVED_NAME = "sonar"


class Search(Settings):
    """The settings of decoding: the beam size, the length limit and the number format."""

    # A beam size of 1 is greedy search.
    beam_size: int = Field(ge=1, le=32)
    # This limits a decode's length, counting the two tokens that open it and the one that ends it.
    max_tokens: int = Field(ge=4, le=512)
    # Any precision other than float32 can change a token.
    precision: Precision = "float32"
    # At such a precision, a token is chosen again in float32 if it led by less than this, in logits.
    recheck_below: float = Field(0.0, ge=0)

    @model_validator(mode="after")
    def _beams_are_exact(self) -> "Search":
        if self.beam_size > 1 and self.precision != "float32":
            raise ValueError(f"precision {self.precision} needs beam_size 1")
        return self


class SonarSettings(Settings):
    """An entry under `sonar` in params.yaml, which says where the weights are and how to decode."""

    # Without a folder, the two asset cards are looked up by name.
    folder: str | None = None
    # If set, fairseq2 may fetch what a card names: 6 GB, under CC-BY-NC-4.0.
    download: bool = False
    # Giving the SHA-256 of each file declares that the files in a folder are Meta's own.
    original: dict[Part, Annotated[str, Field(pattern="^[0-9a-f]{64}$")]] = Field({})
    decoding: Search


def sonar_sections(params: Path) -> dict[str, SonarSettings]:
    """Return the settings of each entry under `sonar` in the file `params`, by substrate name."""
    names = lookup(read_yaml(params), "sonar") or ()
    return {name: load_yaml(params, SonarSettings, f"sonar.{name}") for name in names}
