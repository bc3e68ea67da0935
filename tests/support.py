import json
import os
import random
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import ProxyHandler, build_opener

import numpy as np
import psutil
import pytest
from safetensors.numpy import save_file
from selenium import webdriver

from taebench.base.files import digest_of_file, write_json, write_text
from taebench.base.git import commit_of, files_at, write_files
from taebench.base.tables import read_table, write_table
from taebench.base.yaml_files import read_yaml
from taebench.language.grammar import render
from taebench.language.lexicon import NOUNS
from taebench.language.roles import draw_proposition
from taebench.methods.access import MethodError
from taebench.methods.parts.nulls import nulls
from taebench.pipeline.smoke import override
from taebench.protocol.bench import bench_of
from taebench.protocol.encodings import Encodings
from taebench.protocol.evaluator import EvaluationSettings, answer_and_judge, cells_for
from taebench.protocol.scoring import count_by_family, score
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.provenance.records.published import read_index, visible_folders, whole_runs, write_index
from taebench.provenance.records.record import FileHash
from taebench.provenance.tracking.store import OFFLINE
from taebench.substrates.authored import AuthoredCode

ROOT = Path(__file__).parents[1]
BOOTSTRAP = BootstrapSettings(seed=0, resamples=400)
EVALUATION = EvaluationSettings(seed=0, refit_draws=1)


def command(program, *arguments, cwd, ok=True, env=None):
    """Run an installed program as a user would."""
    scripts = Path(sys.executable).parent
    environment = (env or os.environ) | {"PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run([program, *arguments], cwd=cwd, env=environment, capture_output=True, text=True)
    assert (done.returncode == 0) == ok, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def sql(project, query):
    return json.loads(command("taebench", "sql", query, "--format", "json", cwd=project).stdout)


def only_families(params, *kept):
    """Leave only the baselines and these method families in a params.yaml."""
    override(params, {"methods": dict.fromkeys(read_yaml(params)["methods"].keys() - {"baselines", *kept})})


def stages_run(output):
    """The stages that DVC ran, apart from the one that always runs."""
    return [name for name in re.findall(r"Running stage '(.+)'", output) if name != "watch"]


def current_records(project):
    """The hash of each current run's record, by name."""
    runs = whole_runs(visible_folders(project / "evidence/runs"))
    return {run.name: run.entry.record_sha256 for run in runs if run.entry.current}


@contextmanager
def edited(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))
    try:
        yield
    finally:
        path.write_text(text)


def write_sae(folder, layout, d_z, features=96, **config):
    """A made-up TopK SAE. Returns (W_enc, b_enc, W_dec, b_dec)."""
    rng = np.random.default_rng(0)
    shapes = ((d_z, features), (features,), (features, d_z), (d_z,))
    w_enc, b_enc, w_dec, b_dec = (rng.standard_normal(shape).astype(np.float32) / 8 for shape in shapes)
    write_text(folder / "cfg.json", json.dumps({"k": 8, "architecture": "topk"} | config))
    if layout == "sparsify":
        file, own = "sae.safetensors", {"encoder.weight": w_enc.T.copy(), "encoder.bias": b_enc}
    else:
        file, own = (
            "sae_weights.safetensors",
            {"W_enc": w_enc, "b_enc": b_enc, "threshold": np.full_like(b_enc, 0.5)},
        )
    save_file(own | {"W_dec": w_dec, "b_dec": b_dec}, folder / file)
    return w_enc, b_enc, w_dec, b_dec


def git(*arguments, cwd):
    return command(
        "git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", *arguments, cwd=cwd
    )


def require_commit(commit):
    if not commit_of(ROOT, commit):
        pytest.skip(f"needs commit {commit[:7]}, which this clone lacks")


def commented(path):
    """A source file's bytes with a comment at each end. JSON has no comments, so it gets empty lines."""
    comments = {".py": b"# A comment.\n", ".sql": b"-- A comment.\n", ".j2": b"{# A comment. #}\n"}
    comment = b"\n" if path.suffix == ".json" else comments[path.suffix]
    return comment + path.read_bytes() + comment


def forge(run, table, rows, column, value):
    """Change a published table, and make every hash match."""
    frame = read_table(path := run.folder / f"{table}.parquet")
    frame.loc[frame.eval(rows), column] = value
    write_table(path, frame)
    files = [FileHash.of(run.folder / f.path).model_copy(update={"path": f.path}) for f in run.record.files]
    write_json(run.folder / "record.json", run.record.model_copy(update={"files": files}).model_dump())
    entry = run.entry.model_copy(update={"record_sha256": digest_of_file(run.folder / "record.json")})
    write_index(run.folder.parent, read_index(run.folder.parent) | {run.folder.name: entry})


def checked_out(commit, folder):
    """The source of one of this project's commits, in a new folder."""
    require_commit(commit)
    write_files(folder, files_at(ROOT, commit, ["src"]))
    return folder


def authored_bench(cohorts, *, d_z=192, interaction=0.0, rank=None):
    """With `rank`, every noun's vector lies in that many dimensions."""
    code = AuthoredCode(d_z=d_z, interaction=interaction, noise=0.1, seed=0)
    if rank:
        words = list(code.mechanism.words)
        nouns = words[0] * (np.arange(d_z) < rank)
        words[0] = words[2] = nouns / np.linalg.norm(nouns, axis=1, keepdims=True)
        code.mechanism = replace(code.mechanism, words=tuple(words))
    return bench_of(code, cohorts)


def re_encoded(bench, texts, vectors):
    every = bench.cohorts.texts()
    own = dict(zip(every, bench.encodings.vectors, strict=True)) | dict(zip(texts, vectors, strict=True))
    return replace(bench, encodings=Encodings(every, np.array(list(own.values()))), _memo={})


def found(measurements):
    """A study's estimates by metric and condition."""
    return {(metric, condition): each.estimate for metric, condition, each in measurements}


def evaluated(method, bench, *tasks):
    if tasks:
        method = replace(method, access=method.access.model_copy(update={"tasks": tasks}))
    with TemporaryDirectory() as folder:
        (outcome,) = answer_and_judge(bench, [method], cells_for(), EVALUATION, Path(folder))
    if isinstance(outcome, MethodError):
        raise outcome
    return outcome


def with_nouns(bench):
    """The bench of an authored code, made able to encode "The noun.", which the query reader asks for."""

    class WithNouns:
        def encode(self, texts):
            return bench.substrate.encode([f"{text[:-1]} chased the cat." for text in texts])

    return type(bench)(**vars(bench) | {"substrate": WithNouns()})


def scored(method, bench, *tasks):
    evaluation = evaluated(method, bench, *tasks)
    generic = {"isotropic": evaluated(nulls(1)[0], bench).rows["I2"]} if "I2" in evaluation.rows else {}
    return score(count_by_family(evaluation.rows, generic), method.kind, evaluation.unsupported, BOOTSTRAP)


def one(results, **keys):
    """The one row of `results` with these keys, by default of the main variant at dose 1."""
    rows = results[results.dose.isna() | (results.dose == keys.pop("dose", 1))]
    for column, wanted in ({"variant": "", "metric": "fraction_of_ceiling"} | keys).items():
        rows = rows[rows[column] == wanted]
    assert len(rows) == 1, rows
    return rows.iloc[0]


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def write_documents(folder):
    """Stands in for natural text: two hundred documents of the grammar's sentences about a few nouns."""
    rng = random.Random(0)
    for number in range(200):
        sentences = [render(draw_proposition(rng, "training", NOUNS[:40], NOUNS[:40])) for _ in range(12)]
        write_text(folder / f"{number}.txt", " ".join(sentences))
    return folder


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


@contextmanager
def serving(program, *arguments, cwd):
    """A server of our own on loopback. Yields its address and the process, once it answers."""
    port = free_port()
    command_line = [Path(sys.executable).with_name(program), *arguments, "--port", str(port)]
    environment = os.environ | OFFLINE
    with subprocess.Popen(
        command_line, cwd=cwd, env=environment, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            while server.poll() is None:
                with suppress(OSError):
                    build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/health").close()
                    break
                time.sleep(0.3)
            assert server.poll() is None
            yield f"http://127.0.0.1:{port}", server
        finally:
            with suppress(psutil.NoSuchProcess):
                for process in (*psutil.Process(server.pid).children(recursive=True), server):
                    process.kill()


@contextmanager
def chromium(width=1400, height=1000):
    if not (browser := shutil.which("chromium")) or not (driver := shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    quiet = ("disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-sync")
    for flag in ("headless", *quiet, "disable-component-update", *["no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as page:
        page.set_window_size(width, height)
        page.implicitly_wait(60)
        yield page


def under_contract_1(name):
    """The folder of a committed run under contract 1. Later contracts have runs of the same name."""
    (folder,) = (
        path.parent
        for path in ROOT.glob(f"evidence/runs/final/{name}.*/record.json")
        if json.loads(path.read_text())["recipe"]["parameters"]["contract.version"] == 1
    )
    return folder
