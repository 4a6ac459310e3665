"""Spares local jobs the seconds that importing torch and scikit-learn takes.

A run starts one server. A job's process hands it the command, and waits while a fork of the server
does the work. Where there is no server, as on a cluster, the process does the work itself.
"""

import atexit
import gc
import json
import os
import re
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import NoReturn

ADDRESS_VARIABLE = "AUTOBAYES_FORK_SERVER"
_ARGUMENTS = "autobayes.workflow.arguments"
# These start no threads as they are imported, which a fork would lose.
_PRELOADED = re.compile(r"(matplotlib|mne|pandas|pydantic|scipy|sklearn|torch|wfdb)\b")

# glibc gives a freed array's pages back at once, and the next array then faults them in again.
_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}

Main = Callable[[Sequence[str]], int]


def start_server() -> None:
    """Start a server for this process's jobs. macOS's libraries do not survive a fork."""
    if sys.platform != "linux" or os.environ.get(ADDRESS_VARIABLE) == "off":
        return
    folder = tempfile.mkdtemp(prefix="autobayes-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with suppress(OSError), socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/socket")
        listener.listen()
        server = subprocess.Popen(
            [sys.executable, "-m", "autobayes.workflow.job", "--serve", str(listener.fileno())],
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            env=_ALLOCATOR | dict(os.environ),
        )
        # Closing its input ends it. Waiting for it adds the jobs' CPU time to this process's.
        atexit.register(server.communicate)
        os.environ[ADDRESS_VARIABLE] = listener.getsockname()


def delegate(command: Sequence[str]) -> int | None:
    """Have the server run a command. Return its exit status, or None if there is no server."""
    address = os.environ.get(ADDRESS_VARIABLE, "off")
    if address == "off":
        return None
    with socket.socket(socket.AF_UNIX) as connection:
        if connection.connect_ex(address):
            return None
        socket.send_fds(connection, [b"."], [1, 2])
        request = json.dumps([command, str(Path.cwd()), dict(os.environ)])
        connection.sendall(f"{request}\n".encode())
        if status := connection.recv(1):
            return status[0]
    print("\nautobayes: A job was killed, perhaps for lack of memory.\n", file=sys.stderr)
    return 1


def serve(descriptor: int, main: Main) -> NoReturn:
    """Fork for each command that arrives, until the standard input ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    listener = socket.socket(fileno=descriptor)
    folder = Path(listener.getsockname()).parent
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        with suppress(OSError, ValueError), listener.accept()[0] as connection:
            streams = socket.recv_fds(connection, 1, 2)[1]
            command, cwd, environment = json.loads(connection.makefile("rb").readline())
            imports = folder / _kind_of(command)
            _preload(command[0].split(":")[0], imports)
            if os.fork() == 0:
                try:
                    listener.close()
                    _become_job(connection, streams, cwd, environment)
                    _run_and_report(connection, main, command, imports)
                finally:
                    os._exit(0)
            for stream in streams:
                os.close(stream)
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    listener.close()
    with suppress(ChildProcessError):
        while os.wait():
            pass
    # Unloading torch takes a second.
    os._exit(0)


def _kind_of(command: Sequence[str]) -> str:
    """Name the jobs that import alike: one function, on one kind of member if it fits any."""
    return "-".join([command[0], *(b for a, b in pairwise(command) if a == "--module")])


def _preload(module: str, imports: Path) -> None:
    """Import a job's module, and the libraries that the last job of its kind imported later."""
    gc.disable()
    for name in [_ARGUMENTS, module, *(imports.read_text().split() if imports.exists() else ())]:
        # The job meets any error again, and reports it.
        with suppress(Exception):
            import_module(name)
    gc.freeze()


def _become_job(
    connection: socket.socket, streams: list[int], cwd: str, environment: dict[str, str]
) -> None:
    """Take over what the waiting process has, and die with it."""

    def watch() -> None:
        with suppress(OSError):
            connection.recv(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    for number, stream in enumerate(streams, start=1):
        os.dup2(stream, number)
    os.chdir(cwd)
    os.environ.update(environment)


def _run_and_report(
    connection: socket.socket, main: Main, command: list[str], imports: Path
) -> None:
    inherited = set(sys.modules)
    status = main(command)
    new = [name for name in sys.modules if name not in inherited]
    with suppress(OSError), imports.open("a") as stream:
        print(*filter(_PRELOADED.match, new), file=stream)
    sys.stdout.flush()
    connection.sendall(bytes([status]))
