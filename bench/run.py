"""Times redkit beside its peers on throw-away Redis servers, and prints a Markdown table.

`make bench` builds redkit and runs this. The peers are pinned in bench/*/ and installed apart
from the project's own dependencies. They run with events, results and finished jobs switched
off where they allow it; redkit runs with its defaults.

A figure is the median of a few rounds, and ± is half their range. The libraries take turns, in
an order that reverses every round, each in a new process on an emptied server. The exit status
is 1 if a build, a driver or a driver's check failed; a missed target only shows in the table.

Each language has a driver, called as

    driver CASE LIBRARY URL WARMUP COUNT WIDTH SIZE

It does WARMUP operations untimed, then COUNT on another name, checks the outcome and prints a
line of JSON with "seconds" and any other figures. WIDTH is how many go at once (tasks,
processes, handlers or the batch) and SIZE is the body's length. A consumer's clock starts
before its worker does and stops when the server has the last ack.

To add a row, write its case as one function in the driver and list it in rows.py.
"""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache
from itertools import groupby
from pathlib import Path
from statistics import median

import deployments
import throwaway
from deployments import Deployment
from rows import ROWS, Entrant, Row, Sample, Work

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
TOOLS = ROOT / ".tools"

SECONDS = 0.5  # how long a measurement should last
DRIVER_TIMEOUT = 120
MAX_COUNT = 500_000  # chasquimq trims a stream at a million
MAX_BYTES = 400_000_000

Command = list[str | Path]
Results = dict[Entrant, list[Sample]]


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


def output_of(command: Command) -> str:
    # In its own process group, so that a stuck driver's children end with it.
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            output, errors = process.communicate(timeout=DRIVER_TIMEOUT)
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    if process.returncode:
        raise subprocess.SubprocessError(f"exit status {process.returncode}\n{errors[-2000:]}")
    return output


def sample(servers: Deployment, work: Work, entrant: Entrant, count: int) -> Sample:
    command = driver(entrant.language)
    if command is None:
        raise subprocess.SubprocessError("no driver")
    servers.empty()
    before, time_before = servers.used_memory(), servers.script_time()
    warmup = work.whole(count / 4)
    arguments = [work.case, entrant.library, servers.url]
    numbers = map(str, (warmup, count, work.width, work.size))
    figures: Sample = json.loads(output_of(["env", *servers.env, *command, *arguments, *numbers]))
    memory = (servers.used_memory() - before) / (warmup + count)
    load = [now - then for now, then in zip(servers.script_time(), time_before, strict=True)]
    return {**figures, "count": count, "memory": memory, "busiest": max(load) / (sum(load) or 1)}


def first_sample(servers: Deployment, work: Work, entrant: Entrant) -> Sample:
    """Rates differ a hundredfold, so each library gets a count that keeps it busy long enough."""
    if work.count:
        return sample(servers, work, entrant, work.count)
    limit = work.whole(min(MAX_COUNT, MAX_BYTES / work.size))
    count = work.whole(1000)
    while True:
        result = sample(servers, work, entrant, count)
        if result["seconds"] > 0.7 * SECONDS or count == limit:
            return result
        count = min(limit, work.whole(count * SECONDS / result["seconds"]))


@cache
def measure(servers: Deployment, work: Work, rounds: int) -> Results:
    """Take every entrant's samples. One that fails is left out altogether."""
    results: Results = {entrant: [] for entrant in work.entrants}
    for round_number in range(rounds):
        for entrant in list(results)[:: -1 if round_number % 2 else 1]:
            samples = results[entrant]
            try:
                if samples:
                    samples.append(sample(servers, work, entrant, int(samples[0]["count"])))
                else:
                    samples.append(first_sample(servers, work, entrant))
            except subprocess.SubprocessError as error:
                say(f"{entrant.library} in {entrant.language} failed: {error}")
                del results[entrant]
    return results


def cells(row: Row, results: Results) -> list[str]:
    figure = row.figure
    values = {entrant: list(map(figure.read, samples)) for entrant, samples in results.items()}
    ours, *peers = row.work.entrants

    def show(entrant: Entrant) -> str:
        if entrant not in values:
            return "failed"
        middle, spread = median(values[entrant]), max(values[entrant]) - min(values[entrant])
        return figure.template.format(middle) + (f" ±{spread / 2 / middle:.0%}" if middle else "")

    def label(peer: Entrant) -> str:
        return peer.library + (f" from {peer.language}" if peer.language != ours.language else "")

    template = "{:.2f}×" if figure.relative else figure.template
    target = ratio = ""
    if row.target is not None and len(values) == len(row.work.entrants):
        target = ("≤ " if figure.is_cost else "≥ ") + template.format(row.target)
        score = median(values[ours])
        if figure.relative:
            score /= (min if figure.is_cost else max)(median(values[peer]) for peer in peers)
            ratio = template.format(score)
        met = score <= row.target if figure.is_cost else score >= row.target
        target += " met" if met else " **missed**"
    others = "; ".join(f"{label(peer)} {show(peer)}" for peer in peers)
    return [f"`{row.name}` {row.title}", show(ours), others, ratio, target]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("filters", nargs="*", help="parts of row names, such as python/consume")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    for part in arguments.filters:
        if not any(part in row.name for row in ROWS):
            parser.error(f"no row matches {part!r}; rows: {' '.join(row.name for row in ROWS)}")
    rows = [row for row in ROWS if any(part in row.name for part in arguments.filters or [""])]

    throwaway.clean_up_on_sigterm()
    # Build first, so that compiler output does not land in the middle of the table.
    for row in rows:
        for entrant in row.work.entrants:
            driver(entrant.language)

    failed = False
    program = need("redis-server", "8.6")  # chasquimq's minimum
    version = output_of([program, "--version"]).split("v=")[1].split()[0]
    print(f"Redis {version} on loopback, {os.cpu_count()} cores, median of {arguments.rounds}.")
    print("Bodies are 100 bytes unless a row says otherwise.\n")
    print("| Work | redkit | Peers | Ratio to the best peer | Target |")
    print("|---|--:|---|--:|---|", flush=True)
    for kind, alike in groupby(rows, lambda row: row.work.deployment):
        with deployments.start(kind, program) as servers:
            for row in alike:
                results = measure(servers, row.work, arguments.rounds)
                failed |= len(results) < len(row.work.entrants)
                print("|", " | ".join(cells(row, results)), "|", flush=True)
    return int(failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
