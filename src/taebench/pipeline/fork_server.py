"""The fork server, which imports the large libraries once and forks itself for each stage of a pipeline.

Those imports take longer than most stages' work. The server holds none of our code, and lives only as long as
`taebench repro` does. A stage that finds no server imports the libraries itself, with the same results.
"""

import gc
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from select import select
from tempfile import TemporaryDirectory
from typing import NoReturn

_ADDRESS = "TAEBENCH_WARM_SOCKET"
_LIBRARIES = (
    *("torch", "torch._dynamo", "safetensors.torch", "spacy", "pandas", "pyarrow.parquet", "duckdb"),
    *("scipy.stats", "sklearn.linear_model", "sklearn.ensemble", "sklearn.decomposition"),
)
# glibc would otherwise hand every large tensor back to the system, which costs a tenth of the time.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": "33554432", "MALLOC_TRIM_THRESHOLD_": "268435456"}


@contextmanager
def serving() -> Iterator[dict[str, str]]:
    """Run the fork server during the block, and yield the environment variables by which stages find it."""
    # A fork is not safe off Linux, or once CUDA has been looked for, so there no server starts.
    if sys.platform != "linux" or Path("/dev/nvidiactl").exists():
        yield {}
        return
    with TemporaryDirectory(dir="/tmp", prefix="taebench-") as folder:
        with socket.create_server(address := f"{folder}/socket", family=socket.AF_UNIX) as listener:
            server = subprocess.Popen(
                [sys.executable, "-P", __file__, str(listener.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[listener.fileno()],
                env=os.environ | KEEP_MEMORY,
            )
        with server:
            try:
                yield {_ADDRESS: address, f"{_ADDRESS}_FOR": sys.prefix}
            finally:
                server.kill()


def run_there(command: list[str]) -> int | str | None:
    """Run a stage in the fork server, and return its exit status, or a message if it was killed.

    Return None if no fork server of this environment took the stage.
    """
    if os.environ.get(f"{_ADDRESS}_FOR") != sys.prefix:
        return None
    request = {"command": command, "cwd": str(Path.cwd()), "path": sys.path, "environ": dict(os.environ)}
    with socket.socket(socket.AF_UNIX) as server:
        try:
            server.connect(os.environ[_ADDRESS])
            socket.send_fds(server, [b"."], [1, 2])
            server.sendall(json.dumps(request).encode() + b"\n")
            if not server.recv(1):
                return None
        except OSError:
            return None
        answer = server.recv(1)
    return answer[0] if answer else "Error: the stage's process was killed, perhaps for lack of memory."


def _exit_with(client: socket.socket) -> None:
    with suppress(OSError):
        client.recv(1)
    os._exit(1)


def _run_for(client: socket.socket) -> NoReturn:
    status = 1
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for own, theirs in enumerate(socket.recv_fds(client, 1, 2)[1], 1):
            os.dup2(theirs, own)
        with client.makefile("rb") as lines:
            request = json.loads(lines.readline())
        client.sendall(b".")
        threading.Thread(target=_exit_with, args=[client], daemon=True).start()
        os.chdir(request["cwd"])
        os.environ.update(request["environ"])
        sys.path[:] = request["path"]
        import_module("taebench.pipeline.launch").run_stage(*request["command"])
        status = 0
    except SystemExit as stop:
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
    except Exception:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stdout.flush()
            client.sendall(bytes([status]))
        os._exit(status)


def _serve(listener: socket.socket) -> None:
    gc.disable()
    for name in _LIBRARIES:
        import_module(name)
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    # Standard input closes when the parent ends, however it ends.
    while sys.stdin not in select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as client:
            if not os.fork():
                listener.close()
                _run_for(client)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        _serve(socket.socket(fileno=int(sys.argv[1])))
