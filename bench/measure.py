"""Takes the samples of one piece of work.

The libraries take turns, in an order that reverses every round, each in a new process on an
emptied server.
"""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

import deployments
from deployments import Deployment
from drivers import driver, figures_of, need, say
from rows import Entrant, Sample, Work

SECONDS = 0.5  # how long a measurement should last
MAX_COUNT = 500_000  # chasquimq trims a stream at a million
MAX_BYTES = 400_000_000

Results = dict[Entrant, list[Sample]]


@cache
def server_program() -> Path:
    return need("redis-server", "8.6")  # chasquimq's minimum


@contextmanager
def deployed(kind: str) -> Iterator[Deployment]:
    """One of scripts/deployments.py, or "far": one server, behind a proxy that adds 1 ms."""
    with deployments.start("single" if kind == "far" else kind, server_program()) as servers:
        if kind != "far":
            yield servers
            return
        command = [*(driver("rust") or ["false"]), "delay", str(servers.primaries[0].port)]
        # It ends when its input does.
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as proxy:
            port = int(next(proxy.stdout or iter(())))
            yield replace(servers, url=f"redis://127.0.0.1:{port}")


def sample(servers: Deployment, work: Work, entrant: Entrant, count: int) -> Sample:
    command = driver(entrant.language)
    if command is None:
        raise subprocess.SubprocessError("no driver")
    servers.empty()
    before, time_before = servers.used_memory(), servers.script_time()
    warmup = work.whole(count / 4)
    arguments = [work.case, entrant.library, servers.url]
    numbers = map(str, (warmup, count, work.width, work.size))
    figures = figures_of(["env", *servers.env, *command, *arguments, *numbers], servers)
    memory = (servers.used_memory() - before) / (warmup + count)
    load = [now - then for now, then in zip(servers.script_time(), time_before, strict=True)]
    return {**figures, "count": count, "memory": memory, "busiest": max(load) / (sum(load) or 1)}


def first_sample(servers: Deployment, work: Work, entrant: Entrant) -> Sample:
    """Rates differ a hundredfold, so each library gets a count that keeps it busy long enough."""
    if work.count:
        return sample(servers, work, entrant, work.count)
    limit = work.whole(min(MAX_COUNT, MAX_BYTES / work.size))
    count = min(limit, work.whole(min(200, 10**7 / work.size)))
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
