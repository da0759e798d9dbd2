"""A Redis server that lives for one test, demo or benchmark."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

PORT = "{port}"  # among a server's options, stands for its port


@dataclass(frozen=True)
class Process:
    pid: int

    def send_signal(self, number: int) -> None:
        os.kill(self.pid, number)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)


@dataclass(frozen=True)
class Server:
    url: str
    port: int
    socket: Path | None
    process: Process


@contextmanager
def server(program: str | Path = "redis-server", *options: str) -> Iterator[Server]:
    """Starts a server on a free loopback port, and kills it afterwards."""
    # A script that is given a server runs without the binding.
    from redkit.testing import LocalServer

    with LocalServer(*options, program=program) as local:
        yield Server(local.url, local.port, local.socket, Process(local.pid))


def clean_up_on_sigterm() -> None:
    """SIGTERM would otherwise skip `finally` blocks, and leave other processes running."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
