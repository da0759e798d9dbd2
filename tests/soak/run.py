"""Soaks each language, side by side, and fails unless what it uses stays flat. Linux only.

Each driver has a server of its own, and keeps one client with a worker. For each name that it
reads it plays a round on that name: a lock with a waiter that gives up, a transaction, a large
message that dies, 20 for the worker with a retry, a semaphore, a cache, a rate limiter, a
subscription, a pipeline, an error, and a second client that comes and goes. Then it prints the
name. If that starts with "leak", it keeps the second client, some memory and a message.
"""

import argparse
import os
import select
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import redkit
import throwaway

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
DRIVERS: dict[str, list[str | Path]] = {
    "rust": [ROOT / "target/debug/redkit-soak"],
    "python": [sys.executable, HERE / "driver.py"],
    "asyncio": [sys.executable, HERE / "driver_asyncio.py"],
    # Left alone, V8 takes minutes to grow its young heap to full size.
    "node": ["node", "--expose-gc", "--max-semi-space-size=1", HERE / "driver.mjs"],
    "cpp": [ROOT / "build/soak"],
}
ROUNDS_A_SECOND = 20
LEAST_ROUNDS = 200
# How far each may rise from the second quarter of the run to the last.
SLACK = {"memory in KB": 2048, "threads": 2, "descriptors": 4, "lasting keys": 4}
# By then every key that has a TTL is due.
KEYS_GONE_SECONDS = 30


def build() -> None:
    prefix = ROOT / "build/prefix"
    library = next(prefix.glob("lib*/libredkit.a"))
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", "-pthread", f"-I{prefix}/include"]
    subprocess.run(["cargo", "build", "--locked", "-p", "redkit-soak"], cwd=ROOT, check=True)
    subprocess.run(
        ["c++", *flags, HERE / "driver.cpp", library, "-ldl", "-o", *DRIVERS["cpp"]], check=True
    )


def lasting_keys(server: redkit.Client) -> int:
    line = server.call("INFO", "keyspace").partition("db0:")[2] or "keys=0,expires=0"
    counts = dict(part.split("=") for part in line.split(","))
    return int(counts["keys"]) - int(counts["expires"])


def measure(process: Path, server: redkit.Client) -> list[int]:
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    memory = sum(int(status[kind].split()[0]) for kind in ["RssAnon", "VmSwap"])
    return [memory, int(status["Threads"]), len(os.listdir(process / "fd")), lasting_keys(server)]


def play(
    driver: subprocess.Popen[str], server: redkit.Client, seconds: int, leak: bool
) -> list[list[int]]:
    """Returns what was measured after each round."""
    assert driver.stdin and driver.stdout
    samples: list[list[int]] = []
    start = time.monotonic()
    while (elapsed := time.monotonic() - start) < seconds or len(samples) < LEAST_ROUNDS:
        time.sleep(max(0, len(samples) / ROUNDS_A_SECOND - elapsed))
        name = f"{'leak' if leak and len(samples) % 10 == 0 else 'round'}-{len(samples)}"
        print(name, file=driver.stdin, flush=True)
        if (
            not select.select([driver.stdout], [], [], 60)[0]
            or driver.stdout.readline() != f"{name}\n"
        ):
            raise RuntimeError(f"{driver.args!r} did not finish {name}")
        samples.append(measure(Path(f"/proc/{driver.pid}"), server))
        if len(samples) % 200 == 0:
            server.call("CLIENT", "KILL", "TYPE", "normal")
            server.call("CLIENT", "KILL", "TYPE", "pubsub")
    return samples


def eventually_empty(server: redkit.Client) -> bool:
    deadline = time.monotonic() + KEYS_GONE_SECONDS
    while server.call("DBSIZE") and time.monotonic() < deadline:
        time.sleep(0.1)
    return not server.call("DBSIZE")


def soak(language: str, seconds: int, leak: bool) -> bool:
    # The driver's warnings, one for each dead letter, go to a file.
    with (
        throwaway.server() as started,
        redkit.connect(started.url, decode_responses=True) as server,
        (ROOT / f"build/soak-{language}.log").open("w") as log,
    ):
        environment = {**os.environ, "REDIS_URL": started.url}
        pipe = subprocess.PIPE
        with subprocess.Popen(
            DRIVERS[language], env=environment, text=True, stdin=pipe, stdout=pipe, stderr=log
        ) as driver:
            try:
                samples = play(driver, server, seconds, leak)
                # While the driver is still there to finish its work.
                emptied = not leak and eventually_empty(server)
                driver.communicate(timeout=60)
            finally:
                driver.kill()

    quarter, report, flat = len(samples) // 4, [], []
    for (gauge, slack), values in zip(SLACK.items(), zip(*samples, strict=True), strict=True):
        early, late = map(statistics.median_low, [values[quarter : 2 * quarter], values[-quarter:]])
        flat.append(late <= early + slack)
        report.append(f"{gauge} {early:,} -> {late:,}{'' if flat[-1] else ' (GREW)'}")
    if not (leak or emptied):
        report.append("KEYS WERE LEFT")
    passed = driver.returncode == 0 and (not any(flat) if leak else all(flat) and emptied)
    verdict = "ok" if passed else "FAILED"
    print(
        f"{verdict:8}{language}: {len(samples):,} rounds, exit {driver.returncode}",
        *report,
        sep="; ",
    )
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*", help=f"default: {' '.join(DRIVERS)}")
    parser.add_argument("--seconds", type=int, help="default: 600, or 10 with --leak")
    parser.add_argument(
        "--leak", action="store_true", help="leak, and fail unless every measure shows it"
    )
    arguments = parser.parse_args()
    seconds = arguments.seconds or (10 if arguments.leak else 600)
    if not set(arguments.languages) <= set(DRIVERS):
        parser.error(f"the languages are {', '.join(DRIVERS)}")
    build()
    with ThreadPoolExecutor(len(DRIVERS)) as pool:
        runs = [
            pool.submit(soak, it, seconds, arguments.leak) for it in arguments.languages or DRIVERS
        ]
    sys.exit(not all(run.result() for run in runs))


if __name__ == "__main__":
    throwaway.clean_up_on_sigterm()
    main()
