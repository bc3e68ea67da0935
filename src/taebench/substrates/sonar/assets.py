"""Find the three files of a model of SONAR's architecture, and tell Meta's from a stand-in."""

from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple
from urllib.parse import unquote

from pydantic import Field
from ruamel.yaml import YAML, YAMLError

from taebench.base.errors import TaeBenchError
from taebench.base.files import digest_of_file, read_text
from taebench.base.settings import Settings
from taebench.base.yaml_files import load_yaml, lookup, read_yaml
from taebench.substrates.checkpoints import CHECKPOINT_VERSION
from taebench.substrates.sonar.search import Search

Part = Literal["encoder", "decoder", "tokenizer"]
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


class SonarSettings(Settings):
    """An entry under `sonar` in params.yaml, which says where the weights are and how to decode."""

    # Without a folder, the two asset cards are looked up by name.
    folder: str | None = None
    # If set, fairseq2 may fetch what a card names: 6 GB, under CC-BY-NC-4.0.
    download: bool = False
    # Giving the SHA-256 of each file declares that the files in a folder are Meta's own.
    original: dict[Part, Annotated[str, Field(pattern="^[0-9a-f]{64}$")]] = Field({})
    decoding: Search


class MissingWeights(TaeBenchError):
    """SONAR's files were not found. The message gives the cause, and says how to get them."""

    def __init__(self, cause: str) -> None:
        addresses = "".join(f"  {PUBLISHED_AT}{name}\n" for name in FILE_NAMES.values())
        super().__init__(
            f"SONAR's weights are not here: {cause}\n"
            f"Get these three files (about 6 GB; CC-BY-NC-4.0, so not for commercial use):\n{addresses}"
            "Put them in one folder, and name it as `folder` in stages/sonar/params.yaml. Or set "
            "`download: true` there, and fairseq2 fetches them. No other model is used instead."
        )


class Assets(NamedTuple):
    """The files of a model's encoder, decoder and tokenizer, with the asset cards that describe them."""

    # These are fairseq2's asset cards of the encoder and the decoder.
    cards: dict[Part, Any]
    files: dict[Part, Path]
    # This is true if every file came from Meta's own address, through fairseq2's cache.
    published: bool

    def hashes(self) -> dict[str, str]:
        """Return the SHA-256 of the encoder's, the decoder's and the tokenizer's file."""
        return {part: digest_of_file(path) for part, path in self.files.items()}


def sonar_sections(params: Path) -> dict[str, SonarSettings]:
    """Return the settings of each entry under `sonar` in the file `params`, by substrate name."""
    names = lookup(read_yaml(params), "sonar") or ()
    return {name: load_yaml(params, SonarSettings, f"sonar.{name}") for name in names}


def require_sonar() -> None:
    """Import SONAR's libraries, and raise a TaeBenchError if they do not load."""
    try:
        # soundfile comes first, because it supplies the libsndfile that fairseq2 links to.
        import soundfile  # noqa: F401, I001
        import sonar  # noqa: F401
    except (ImportError, OSError, RuntimeError) as error:
        raise TaeBenchError(
            f"SONAR's libraries do not load: {error}\nRun `taebench doctor`, which says how to mend that."
        ) from None


def hubs() -> dict[Part, Any]:
    """Return sonar-space's model hubs, which load the text encoder and the text decoder."""
    from sonar.models.sonar_text import get_sonar_text_decoder_hub, get_sonar_text_encoder_hub

    return {"encoder": get_sonar_text_encoder_hub(), "decoder": get_sonar_text_decoder_hub()}


def _cards_in(folder: Path) -> dict[Part, dict[str, Any]]:
    """Return the fields of the encoder's and the decoder's asset card for the files in `folder`."""
    if not (path := folder / CARDS_FILE).is_file():
        if missing := [name for name in FILE_NAMES.values() if not (folder / name).is_file()]:
            raise MissingWeights(f"{folder} has no {', '.join(missing)}.")
        tokenizer = FILE_NAMES["tokenizer"]
        return {part: {"checkpoint": FILE_NAMES[part], "tokenizer": tokenizer} for part in CARD_NAMES}
    try:
        found = {card["name"].partition("@")[0]: card for card in YAML(typ="safe").load_all(read_text(path))}
        return {part: found[name] for part, name in CARD_NAMES.items()}
    except (YAMLError, KeyError, TypeError, AttributeError):
        raise TaeBenchError(f"{path}: needs two asset cards, {' and '.join(CARD_NAMES.values())}.") from None


def cards_of(folder: Path | None) -> dict[Part, Any]:
    """Return the encoder's and the decoder's asset card, pointing to the files in `folder`.

    Without a folder, the cards are looked up by name in fairseq2's asset store.
    """
    own = _cards_in(folder) if folder else {}
    require_sonar()
    from fairseq2.assets import AssetCard, get_asset_store

    stored, cards = get_asset_store().retrieve_card, {}
    for part, name in CARD_NAMES.items():
        # "NAME@" is the card as sonar-space ships it, whatever the user's own cards say.
        card = stored(f"{name}@" if folder else name)
        if folder:
            card = AssetCard(name, own[part] | {"__base_path__": folder.resolve()}, card)
        # fairseq2 percent-encodes a path, and never decodes it.
        paths = (key for key in ("checkpoint", "tokenizer") if "://" not in card.field(key).as_(str))
        cards[part] = AssetCard(name, {key: unquote(str(card.field(key).as_uri())) for key in paths}, card)
    return cards


def locate(folder: Path | None, *, download: bool = False) -> Assets:
    """Find a model's files in `folder`, or through fairseq2's asset cards if that is None.

    It uses the network only if `download` is set, and raises MissingWeights if a file is absent.
    """
    cards = cards_of(folder)
    from fairseq2.assets import AssetDownloadError, get_asset_download_manager

    addresses = {part: card.field("checkpoint").as_uri() for part, card in cards.items()}
    addresses["tokenizer"] = cards["decoder"].field("tokenizer").as_uri()
    files = {}
    for part, address in addresses.items():
        try:
            files[part] = get_asset_download_manager().download_model(address, local_only=not download)
        except AssetDownloadError as error:
            raise MissingWeights(str(error) if download else f"fairseq2's cache has no {part}.") from None
        if not files[part].is_file():
            raise MissingWeights(f"the {part}'s asset card names {files[part]}, which is no file.")
    published = all(str(address) == PUBLISHED_AT + FILE_NAMES[part] for part, address in addresses.items())
    return Assets(cards, files, published)


def locate_named(settings: SonarSettings, root: Path = Path()) -> Assets:
    """Find the files that `settings` name. A relative folder is taken from `root`."""
    folder = root / Path(settings.folder).expanduser() if settings.folder else None
    return locate(folder, download=settings.download)


def describe(name: str, settings: SonarSettings, assets: Assets) -> dict[str, Any]:
    """Return what `config.json` and every record say about the model.

    Only Meta's own files are an original. A TaeBenchError is raised if other files take the reserved name, or
    if the files do not fit a declaration that they are original.
    """
    configs = {part: hub.get_model_config(assets.cards[part]) for part, hub in hubs().items()}
    full_size = all(configs[part] == hub.get_arch_config("basic") for part, hub in hubs().items())
    if not full_size and (name == RESERVED_NAME or settings.original):
        raise TaeBenchError(
            f"sonar.{name}: {assets.files['decoder']} does not have SONAR's size. A stand-in may neither be "
            f"named `{RESERVED_NAME}` nor be declared `original`."
        )
    hashes = assets.hashes()
    for part, path in assets.files.items() if settings.original else ():
        if settings.original.get(part) != hashes[part]:
            raise TaeBenchError(f"sonar.{name}.original.{part}: {path} has the SHA-256 {hashes[part]}.")
    original = full_size and (assets.published or bool(settings.original))
    if name == RESERVED_NAME and not original:
        raise TaeBenchError(
            f"sonar.{name}: these files did not come through Meta's asset cards. If they are Meta's, declare "
            f"them with `original: {hashes}`. If not, give the substrate another name."
        )
    decoder, search = configs["decoder"], settings.decoding
    return {
        "version": CHECKPOINT_VERSION,
        "kind": "sonar",
        "rung": "L3",
        "d_z": decoder.model_dim,
        "architecture": {
            "width": decoder.model_dim,
            "layers": decoder.num_decoder_layers,
            "heads": decoder.num_encoder_attn_heads,
            "feedforward": decoder.ffn_inner_dim,
        },
        "folder": settings.folder,
        "sha256": hashes,
        "decoding": {"search": "greedy" if search.beam_size == 1 else "beam", **search.model_dump()},
        "originals": {"substrate": "SONAR"} if original else {},
    }
