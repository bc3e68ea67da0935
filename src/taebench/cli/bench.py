"""`taebench bench`: how fast decoding, the register and the pipeline are on this machine."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from taebench.base.errors import TaeBenchError
from taebench.base.roots import find_root, profile_of
from taebench.cli.output import print_table
from taebench.cli.project import Plain

app = typer.Typer(help="Time decoding, the register or the pipeline, or check a GPU.", no_args_is_help=True)
AsFormat = Annotated[Plain, typer.Option("--format")]
Scale = Annotated[int, typer.Option(min=2, max=10, help="How many times larger the second size is.")]


def _print_json(found: dict[str, Any]) -> None:
    from taebench.review.speed.commands import machine

    print(json.dumps({"version": 1, "machine": machine()} | found, indent=1))


def _print_growth(found: dict[str, Any], size: str, output_format: Plain) -> None:
    if output_format == Plain.JSON:
        return _print_json(found)
    small, large = found["small"], found["large"]
    print_table(
        ["", f"{small[size]} {size}", f"{large[size]} {size}", "growth in time", "in memory"],
        [
            [
                name.replace("_", " "),
                *(f"{own[name]['seconds']:.1f} s, {own[name]['memory_gb']:.2f} GB" for own in (small, large)),
                *(f"{ratio:.1f}×" for ratio in ratios.values()),
            ]
            for name, ratios in found["growth"].items()
        ],
    )


def _trained_checkpoint() -> Path | None:
    """Return SONAR's checkpoint if a profile has one, or else a trained miniature's, or else None."""
    try:
        work = find_root() / "work"
    except TaeBenchError:
        return None
    found = (
        *work.glob("*/train/sonar/data/config.json"),
        *sorted(work.glob("*/train/sonar-mini/data/config.json")),
    )
    return found[0].parent if found else None


@app.command()
def device(
    vectors: Annotated[int, typer.Option(min=1, max=4096, help="How many the engine decodes.")] = 1024,
    output_format: AsFormat = Plain.TEXT,
) -> None:
    """Check the GPU path against the CPU's, and time it beside the stock pipeline. It downloads nothing."""
    from taebench.review.speed.device import bench_device

    with TemporaryDirectory() as scratch:
        found = bench_device(Path(scratch), vectors)
    if output_format == Plain.JSON:
        _print_json(found)
    else:
        verdicts = {True: "ok", False: "FAILED", None: ""}
        rows = [[own["part"], own["name"], own["found"], verdicts[own["passed"]]] for own in found["checks"]]
        print_table(["part", "check", f"on {found['device']}", ""], rows)
    if found["device"] == "cpu":
        print(
            "There is no GPU here, so this was a rehearsal: the CPU was compared with itself.",
            file=sys.stderr,
        )
    if not found["passed"]:
        raise typer.Exit(1)


@app.command()
def decode(
    vectors: Annotated[int, typer.Option(min=1, max=4096, help="How many the engine decodes.")] = 256,
    tokens: Annotated[int, typer.Option(min=2, max=100, help="The length of every decode.")] = 10,
    compared: Annotated[int, typer.Option(min=10, max=4000, help="Decodes that measure agreement.")] = 2000,
    rounds: Annotated[int, typer.Option(min=1, max=20, help="How often the rivals are timed in turn.")] = 3,
    trained: Annotated[
        Path | None, typer.Option(help="A checkpoint of SONAR's architecture, to measure agreement on.")
    ] = None,
    miniature: Annotated[
        bool, typer.Option("--miniature", help="Time that checkpoint's own decoder.")
    ] = False,
    output_format: AsFormat = Plain.TEXT,
) -> None:
    """Time our engine and sonar-space's own pipeline on the full-size decoder, at equal output lengths."""
    from taebench.substrates.sonar.libraries import require_sonar

    require_sonar()
    from taebench.review.speed.agreement import cached_miniature
    from taebench.review.speed.decoding import bench_decode, random_decoder
    from taebench.substrates.sonar.adapter import Sonar

    model = Sonar(trained or _trained_checkpoint() or cached_miniature())
    name = "SONAR" if model.details["originals"] else "a miniature"
    own = miniature or name == "SONAR"
    decoder = model.decoder if own else random_decoder()
    found = bench_decode(decoder, model, count=vectors, tokens=tokens, compared=compared, rounds=rounds)
    found |= {"weights": name if own else "random", "agreement_on": name, "device": model.device.type}
    if output_format == Plain.JSON:
        return _print_json(found)
    print(
        f"{found['decoder_parameters'] / 1e6:.1f}M parameters, weights: {found['weights']}, {tokens} tokens\n"
    )
    lines = [
        [
            f"stock, {row['search']}, batch {row['batch']}",
            row["precision"],
            f"{row['vectors_per_second']:.2f}",
            *[""] * 4,
        ]
        for row in [*found["stock"], found["tuned_stock"] | {"search": "tuned, the median"}]
    ] + [
        [
            "engine" + f", recheck_below {row['recheck_below']:g}" * bool(row["recheck_below"]),
            row["precision"],
            f"{row['vectors_per_second']:.2f}",
            f"{row['agreement']:.2%}",
            f"{row['harsh']['vectors_per_second']:.2f}",
            f"{row['harsh']['agreement']:.2%}",
            f"{row['share_of_product_limit']:.0%}",
        ]
        for row in found["modes"]
    ]
    rates = ["vectors/s", f"agreement on {name}", "harsh edits/s", "their agreement"]
    print_table(["", "precision", *rates, "of the product limit"], lines)
    print(f"\nfastest_mode: {found['fastest_mode']}")
    print(*(f"{key}: {value:.2f}" for key, value in found.items() if "speedup" in key), sep="\n")


@app.command()
def register(
    scale: Scale = 10,
    profile: Annotated[str, typer.Option(help="Whose runs are copied.")] = "default",
    output_format: AsFormat = Plain.TEXT,
) -> None:
    """Time the register's build, `ui`, `trace` and a query, on one copy of a profile's runs and on many."""
    from taebench.review.speed.register import bench_register

    root = find_root()
    _print_growth(bench_register(root, profile_of(root, profile), scale), "runs", output_format)


@app.command()
def pipeline(scale: Scale = 10, output_format: AsFormat = Plain.TEXT) -> None:
    """Time a new project from nothing and with nothing to do, at smoke size and with more test items."""
    from taebench.review.speed.pipeline import bench_pipeline

    _print_growth(bench_pipeline(scale), "test_items", output_format)
