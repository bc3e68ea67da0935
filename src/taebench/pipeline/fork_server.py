"""The fork server, which imports the large libraries once and forks itself for each stage of a pipeline.

Those imports take longer than most stages' work. The server holds none of our code, and lives only as long as
`taebench repro` or `dvc repro` does. A stage that finds none imports the libraries itself, to the same end.
"""

import gc
import json
import os
import signal
import socket
import sys
import threading
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from select import select
from shutil import rmtree
from subprocess import DEVNULL, Popen
from typing import NoReturn
from zlib import crc32

import psutil

# Our own commands run DVC many times, and give their process ID in this variable.
OWNER = "TAEBENCH_OWNER"
_LIBRARIES = (
    *("torch", "torch._dynamo", "safetensors.torch", "spacy", "pandas", "pyarrow.parquet", "duckdb"),
    *("scipy.stats", "sklearn.linear_model", "sklearn.ensemble", "sklearn.decomposition"),
)
# glibc would otherwise hand every large tensor back to the system, which costs a tenth of the time.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": "33554432", "MALLOC_TRIM_THRESHOLD_": "268435456"}


def _address() -> str:
    """Return the socket of this command's server, which its first stage starts, or "" if it can have none."""
    owner = psutil.Process(int(os.environ.get(OWNER, os.getppid())))
    is_command = OWNER in os.environ or ("DVC_STAGE" in os.environ and "dvc" in "".join(owner.cmdline()))
    # A fork is not safe off Linux, or once CUDA has been looked for.
    if not is_command or sys.platform != "linux" or Path("/dev/nvidiactl").exists():
        return ""
    folder = Path(f"/tmp/taebench-{owner.pid}-{crc32(ascii([sys.prefix, owner.create_time()]).encode())}")
    with suppress(FileExistsError):
        folder.mkdir(0o700)
        with socket.create_server(f"{folder}/socket", family=socket.AF_UNIX) as listener:
            program = [sys.executable, "-Pu", __file__, str(own := listener.fileno()), str(owner.pid)]
            Popen(program, stdout=DEVNULL, stderr=DEVNULL, pass_fds=[own], env=os.environ | KEEP_MEMORY)
    # Anyone may have taken that name in /tmp.
    return f"{folder}/socket" if folder.lstat().st_uid == os.getuid() else ""


def run_there(command: list[str]) -> int | str | None:
    """Run a stage in the fork server. Return its exit status or why it has none. None means no server."""
    request = {"command": command, "cwd": str(Path.cwd()), "path": sys.path, "environ": dict(os.environ)}
    with socket.socket(socket.AF_UNIX) as server:
        try:
            server.connect(_address())
            socket.send_fds(server, [b"."], [1, 2])
            server.sendall(json.dumps(request).encode() + b"\n")
            if not server.recv(1):
                return None
        except (OSError, psutil.Error):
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


def _serve(listener: socket.socket, owner: psutil.Process) -> None:
    gc.disable()
    for name in _LIBRARIES:
        import_module(name)
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while owner.is_running():
        if not select([listener], [], [], 0.5)[0]:
            continue
        with listener.accept()[0] as client:
            if not os.fork():
                listener.close()
                _run_for(client)


if __name__ == "__main__":
    with socket.socket(fileno=int(sys.argv[1])) as given:
        with suppress(KeyboardInterrupt, psutil.Error):
            _serve(given, psutil.Process(int(sys.argv[2])))
        rmtree(Path(given.getsockname()).parent, ignore_errors=True)
