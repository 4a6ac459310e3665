"""Spares local jobs the seconds that importing torch and scikit-learn takes.

A run starts one server, which has the working folder and the output streams that its jobs have. A
job's process hands it the command, and waits while a fork of the server does the work. Where there
is no server, as on a cluster, the process does the work itself.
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
    if (address := os.environ.get(ADDRESS_VARIABLE, "off")) == "off":
        return None
    with socket.socket(socket.AF_UNIX) as connection:
        if connection.connect_ex(address):
            return None
        connection.sendall(f"{json.dumps([command, dict(os.environ)])}\n".encode())
        if status := connection.recv(1):
            return status[0]
    sys.exit("\nautobayes: A job was killed, perhaps for lack of memory.\n")


def serve(descriptor: int, main: Main) -> NoReturn:
    """Fork for each command that arrives, until the standard input ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    listener = socket.socket(fileno=descriptor)
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        with suppress(OSError, ValueError), listener.accept()[0] as connection:
            command, environment = json.loads(connection.makefile("rb").readline())
            # Jobs import alike if they call one function, on one kind of member if it fits any.
            kind = command[0] + dict(pairwise(command)).get("--module", "")
            imports = Path(listener.getsockname()).with_name(kind)
            _preload(command[0].partition(":")[0], imports)
            if os.fork() == 0:
                listener.close()
                os.environ.update(environment)
                _be_job(connection, main, command, imports)
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    listener.close()
    with suppress(ChildProcessError):
        while os.wait():
            pass
    # Unloading torch takes a second.
    os._exit(0)


def _preload(module: str, imports: Path) -> None:
    """Import a job's module, and the libraries that the last job of its kind imported later."""
    gc.disable()
    for name in [_ARGUMENTS, module, *(imports.read_text().split() if imports.exists() else ())]:
        # The job meets any error again, and reports it.
        with suppress(Exception):
            import_module(name)
    gc.freeze()


def _be_job(connection: socket.socket, main: Main, command: list[str], imports: Path) -> NoReturn:
    """Do the work of the waiting process, note what that imported, and die with that process."""

    def watch() -> None:
        with suppress(OSError):
            connection.recv(1)
        os._exit(1)

    try:
        threading.Thread(target=watch, daemon=True).start()
        inherited, status = set(sys.modules), main(command)
        with suppress(OSError), imports.open("a") as stream:
            print(
                *(n for n in sys.modules if n not in inherited and _PRELOADED.match(n)), file=stream
            )
        sys.stdout.flush()
        connection.sendall(bytes([status]))
    finally:
        os._exit(0)
