"""A Redis server that lives for one test, demo or benchmark.

As a command, it runs its arguments with `REDIS_URL` set to such a server.
"""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

PORT = "PORT"  # among a server's options, stands for its port


@dataclass(frozen=True)
class Server:
    port: int
    socket: Path
    process: subprocess.Popen[bytes]

    @property
    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}"

    def _has_started(self) -> bool:
        # It opens its socket after its port, so the socket shows that the port is really its own.
        deadline = time.monotonic() + 20
        while self.process.poll() is None and time.monotonic() < deadline:
            with socket.socket(socket.AF_UNIX) as probe:
                if probe.connect_ex(str(self.socket)) == 0:
                    return True
            time.sleep(0.002)
        return False


@contextmanager
def server(program: str | Path = "redis-server", *options: str) -> Iterator[Server]:
    """Starts a server on a free loopback port, and kills it afterwards."""
    # Another process can take the port between our look and the server's bind.
    for _ in range(10):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "redis.sock")
            listen = ["--bind", "127.0.0.1", "--port", str(port), "--unixsocket", str(path)]
            command = [program, *listen, "--save", ""]
            command += [str(port) if option == PORT else option for option in options]
            # In its own session, so that Ctrl-C reaches its users first.
            with subprocess.Popen(
                command, cwd=directory, stdout=subprocess.DEVNULL, start_new_session=True
            ) as process:
                try:
                    started = Server(port, path, process)
                    if started._has_started():
                        yield started
                        return
                finally:
                    process.kill()
    raise RuntimeError(f"{program} did not start")


def clean_up_on_sigterm() -> None:
    """SIGTERM would otherwise skip `finally` blocks, and leave the server running."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


if __name__ == "__main__":
    clean_up_on_sigterm()
    with server() as running:
        status = subprocess.call(sys.argv[1:], env={**os.environ, "REDIS_URL": running.url})
    sys.exit(status)
