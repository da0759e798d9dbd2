"""Throw-away servers as users deploy them, for the benchmark and the tests across languages."""

import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import throwaway

SLOTS = 16384


def call(server: throwaway.Server, command: str) -> str:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(60)
        connection.connect(str(server.socket))
        connection.sendall(f"{command}\r\nQUIT\r\n".encode())
        reply = connection.makefile().read()
    if reply.startswith("-"):
        raise RuntimeError(f"{command}: {reply}")
    return reply


def info(server: throwaway.Server, field: str) -> str:
    return call(server, "INFO").split(f"\n{field}:")[1].split()[0]


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        if time.monotonic() > deadline:
            raise RuntimeError("the servers did not get ready")
        time.sleep(0.05)


@dataclass(frozen=True)
class Deployment:
    url: str
    primaries: tuple[throwaway.Server, ...]
    env: tuple[str, ...] = ()  # NAME=value settings that a client needs

    def empty(self) -> None:
        for primary in self.primaries:
            call(primary, "FLUSHALL SYNC")

    def script_time(self) -> list[int]:
        """How long each primary has spent in scripts, in microseconds."""
        stats = (call(primary, "INFO commandstats") for primary in self.primaries)
        return [sum(map(int, re.findall(r"_eval\w*:calls=\d+,usec=(\d+)", text))) for text in stats]

    def used_memory(self) -> int:
        return sum(int(info(primary, "used_memory")) for primary in self.primaries)


def single(stack: ExitStack, program: Path) -> Deployment:
    server = stack.enter_context(throwaway.server(program))
    return Deployment(server.url, (server,))


def tls(stack: ExitStack, program: Path) -> Deployment:
    directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    cert, key = directory / "cert.pem", directory / "key.pem"
    request = (
        "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=bench"
        " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    )
    files = ["-out", str(cert), "-keyout", str(key)]
    subprocess.run(request.split() + files, check=True, capture_output=True)
    options = ["--port", "0", "--tls-port", throwaway.PORT, "--tls-auth-clients", "no"]
    options += ["--tls-cert-file", str(cert), "--tls-key-file", str(key)]
    server = stack.enter_context(throwaway.server(program, *options))
    # Every library then finds the certificate among the system's roots.
    return Deployment(
        server.url.replace("redis:", "rediss:"), (server,), (f"SSL_CERT_FILE={cert}",)
    )


def replica(stack: ExitStack, program: Path) -> Deployment:
    primary = stack.enter_context(throwaway.server(program, "--repl-diskless-sync-delay", "0"))
    stack.enter_context(throwaway.server(program, "--replicaof", "127.0.0.1", str(primary.port)))
    wait_until(lambda: "state=online" in call(primary, "INFO replication"))
    return Deployment(primary.url, (primary,))


def cluster(stack: ExitStack, program: Path) -> Deployment:
    """Three primaries, and no replicas."""
    options = ["--cluster-enabled", "yes"]
    nodes = tuple(stack.enter_context(throwaway.server(program, *options)) for _ in range(3))
    for index, node in enumerate(nodes):
        slots = range(index * SLOTS // 3, (index + 1) * SLOTS // 3)
        call(node, f"CLUSTER ADDSLOTS {' '.join(map(str, slots))}")
        call(node, f"CLUSTER MEET 127.0.0.1 {nodes[index - 1].port}")
    wait_until(lambda: all("cluster_state:ok" in call(node, "CLUSTER INFO") for node in nodes))
    return Deployment(nodes[0].url, nodes)


@contextmanager
def start(kind: str, program: Path = Path("redis-server")) -> Iterator[Deployment]:
    kinds = {"single": single, "tls": tls, "replica": replica, "cluster": cluster}
    with ExitStack() as stack:
        yield kinds[kind](stack, program)
