"""Builds each language's driver, and runs it once.

A driver is called as

    driver CASE LIBRARY URL WARMUP COUNT WIDTH SIZE

It does WARMUP operations, then COUNT on another name, checks the outcome and prints a line of JSON
with "seconds" and any other figures. WIDTH is how many go at once (threads, tasks, processes,
handlers or the batch) and SIZE is the body's length. Just outside what it times, it prints "mark"
and waits for a line, so that its CPU time and the servers' can be read. A consumer's clock starts
before its worker does and stops when the server has the last ack.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from deployments import Deployment
from rows import Sample

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
TOOLS = ROOT / ".tools"

DRIVER_TIMEOUT = 60

Command = list[str | Path]


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(*command: str | Path, cwd: Path = ROOT) -> None:
    subprocess.run(command, cwd=cwd, stdout=sys.stderr, check=True)


def need(tool: str, *minimum: str) -> Path:
    run(ROOT / "scripts/need", tool, *minimum)
    return TOOLS / "bin" / tool


def install(pins: Path, target: Path, *command: str | Path) -> None:
    """Run the command that fills `target`, unless that was done with the same pins."""
    stamp = target / ".pins"
    if not stamp.exists() or stamp.read_bytes() != pins.read_bytes():
        shutil.rmtree(target, ignore_errors=True)
        run(*command, cwd=pins.parent)
        shutil.copy(pins, stamp)


def build_python() -> Command:
    pins = BENCH / "python/requirements.txt"
    peers = TOOLS / f"peers-{sys.implementation.cache_tag}"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
    install(pins, peers, *pip, "--target", peers, "--requirement", pins)
    return ["env", f"PYTHONPATH={peers}", sys.executable, BENCH / "python/driver.py"]


def build_node() -> Command:
    node = BENCH / "node"
    npm = ["npm", "ci", "--no-audit", "--no-fund", "--ignore-scripts"]
    install(node / "package-lock.json", node / "node_modules", *npm)
    return ["node", node / "driver.js"]


def build_rust() -> Command:
    target = BENCH / "rust/target"
    run("cargo", "build", "--release", "--target-dir", target, cwd=BENCH / "rust")
    return [target / "release/redkit-bench"]


def build_cpp() -> Command:
    cmake, build = need("cmake"), ROOT / "build/bench"
    options = ["-DCMAKE_BUILD_TYPE=Release", f"-DCMAKE_PREFIX_PATH={ROOT / 'build/prefix'}"]
    # The source package of the Python binding carries the C library's source.
    pins, hiredis = BENCH / "cpp/requirements.txt", TOOLS / "hiredis"
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--no-binary=hiredis"]
    install(pins, hiredis, *pip, "--dest", hiredis, "--requirement", pins)
    archive = f"-DHIREDIS_ARCHIVE={next(hiredis.glob('*.tar.gz'))}"
    run(cmake, "-S", BENCH / "cpp", "-B", build, archive, *options)
    run(cmake, "--build", build)
    return [build / "driver"]


@cache
def driver(language: str) -> Command | None:
    builds = {"python": build_python, "node": build_node, "rust": build_rust, "cpp": build_cpp}
    try:
        return builds[language]()
    except (subprocess.CalledProcessError, OSError) as error:
        say(f"could not build the {language} driver: {error}")
        return None


def cpu_seconds(pids: Iterable[int]) -> float:
    # The id of a process's CPU clock, as clock_getcpuclockid makes it on Linux.
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def end_group(pid: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)


def figures_of(command: Command, servers: Deployment) -> Sample:
    """Its figures, with the CPU seconds that it and the servers spent between its marks."""
    server_pids, marks, line = [server.process.pid for server in servers.primaries], [], ""
    pipe = subprocess.PIPE
    # In its own process group, so that a stuck driver's children end with it.
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=errors, text=True, start_new_session=True
        ) as process,
    ):
        watchdog = threading.Timer(DRIVER_TIMEOUT, end_group, [process.pid])
        watchdog.start()
        try:
            for line in process.stdout or ():
                if line == "mark\n":
                    marks.append((cpu_seconds([process.pid]), cpu_seconds(server_pids)))
                    print(file=process.stdin, flush=True)
            if process.wait():
                errors.seek(0)
                raise subprocess.SubprocessError(f"exit {process.wait()}\n{errors.read()[-2000:]}")
        finally:
            watchdog.cancel()
            if process.poll() is None:
                end_group(process.pid)
    figures: Sample = json.loads(line)
    if marks:
        figures["client"], figures["server"] = (b - a for a, b in zip(*marks[-2:], strict=True))
    return figures
