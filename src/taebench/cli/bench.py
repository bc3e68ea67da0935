"""`taebench bench`: how fast decoding, the register and the pipeline are on this machine."""

import json
import sys
from contextlib import suppress
from enum import StrEnum
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from taebench.base.errors import TaeBenchError
from taebench.base.roots import find_root
from taebench.cli.output import Plain, print_table

app = typer.Typer(help="Time decoding, the register or the pipeline, or check a GPU.", no_args_is_help=True)
AsFormat = Annotated[Plain, typer.Option("--format")]
Scale = Annotated[int, typer.Option(min=2, max=10, help="How many times larger the second size is.")]
Vectors = Annotated[int, typer.Option(min=1, max=4096, help="How many the engine decodes.")]
Rival = StrEnum(
    "Rival", ["int8", "int8-vocabulary", "bfloat16", "ctranslate2", "transformers", "sonar-space"]
)


def _report(found: dict[str, Any], output_format: Plain) -> None:
    """Print what was found as JSON, or else its lists as tables and each other value on a line."""
    from taebench.speed.commands import machine

    if output_format == Plain.JSON:
        return print(json.dumps({"version": 2, "machine": machine()} | found, indent=1))
    for name, value in found.items():
        if isinstance(value, list) and value:
            print(f"\n{name}:")
            print_table(list(value[0]), [row.values() for row in value])
        else:
            print(f"{name}: {value:.2f}" if isinstance(value, float) else f"{name}: {value}")


@app.command()
def device(vectors: Vectors = 1024, output_format: AsFormat = Plain.TEXT) -> None:
    """Check the GPU path against the CPU's, and time it beside the stock pipeline. It downloads nothing."""
    from taebench.speed.device import bench_device

    with TemporaryDirectory() as scratch:
        _report(found := bench_device(Path(scratch), vectors), output_format)
    if found["device"] == "cpu":
        print("There is no GPU, so this was a rehearsal: the CPU was compared with itself.", file=sys.stderr)
    if not found["passed"]:
        raise typer.Exit(1)


@app.command()
def decode(
    vectors: Vectors = 256,
    tokens: Annotated[int, typer.Option(min=2, max=100, help="The length of every decode.")] = 10,
    compared: Annotated[int, typer.Option(min=10, max=4000, help="Decodes that measure agreement.")] = 2000,
    rounds: Annotated[int, typer.Option(min=1, max=20, help="How often the rivals are timed in turn.")] = 3,
    trained: Annotated[Path | None, typer.Option(help="A checkpoint to measure agreement on.")] = None,
    miniature: Annotated[bool, typer.Option("--miniature", help="Time that checkpoint's decoder.")] = False,
    only: Annotated[list[Rival] | None, typer.Option(help="Time float32 and just these. Repeatable.")] = None,
    output_format: AsFormat = Plain.TEXT,
) -> None:
    """Time our engine and the installed peers on the full-size decoder, at equal output lengths."""
    from taebench.base.upstream import Upstream
    from taebench.speed.decoding import bench_decode
    from taebench.speed.peers import installed_peers
    from taebench.substrates.reference import checkpoint_of
    from taebench.substrates.sonar.adapter import Sonar

    optional = {Rival["ctranslate2"], Rival["sonar-space"]}.intersection(only or Rival)
    for peer in optional.difference(installed_peers()):
        absent = f"{peer} is not installed, or does not load. The extras `peers` and `sonar` hold the peers."
        if only:
            raise TaeBenchError(absent)
        print(absent, file=sys.stderr)
    with suppress(TaeBenchError):
        trained = trained or next(find_root().glob("work/*/train/sonar/data"), None)
    model = Sonar(trained or checkpoint_of("sonar-mini", Upstream()))
    name = "SONAR" if model.details["originals"] else "a miniature"
    random = not miniature and name != "SONAR"
    about = {"weights": "random" if random else name, "agreement_on": name, "device": model.device.type}
    found = bench_decode(model, random, vectors, tokens, compared, rounds, only or [*Rival])
    _report(about | found, output_format)


@app.command()
def register(
    scale: Scale = 10,
    profile: Annotated[str, typer.Option(help="Whose runs are copied.")] = "default",
    output_format: AsFormat = Plain.TEXT,
) -> None:
    """Time the register's build, `trace` and a query, on one copy of a profile's runs and on many."""
    from taebench.speed.commands import growth, with_more_runs

    _report({"size": "runs", "timings": growth(scale, partial(with_more_runs, profile))}, output_format)


@app.command()
def pipeline(scale: Scale = 10, output_format: AsFormat = Plain.TEXT) -> None:
    """Time a new project from nothing and with nothing to do, at smoke size and with more test items."""
    from taebench.speed.commands import growth, with_more_items

    _report({"size": "test items", "timings": growth(scale, with_more_items)}, output_format)
