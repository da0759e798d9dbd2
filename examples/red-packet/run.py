"""A red-packet giveaway: workers in four languages share out a pot while they are being killed.

A worker takes a claim and, under one lock, draws a random share. `guard.transaction` commits the
draw only while the lock is held, and `write.send` queues the payout in that same commit. Then
`message.transaction` credits the wallet in the same commit as the payout's ack, so only once.
"""

import os
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import cycle
from pathlib import Path

import redkit
import throwaway

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
WORKERS: dict[str, list[str | Path]] = {
    "Python": [sys.executable, HERE / "worker.py"],
    "Node": ["node", HERE / "worker.mjs"],
    "C++": [ROOT / "build/examples/red_packet"],
    "Rust": [ROOT / "target/release/examples/red_packet"],
}
POT, CLAIMS, KILLS = 888_800, 4000, 8
TIME_LIMIT = 120


class Crew:
    """One process for each language."""

    def __init__(self, url: str, prefix: str) -> None:
        self.prefix, self.env = prefix, {**os.environ, "REDIS_URL": url}
        self.running: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, language: str) -> None:
        command = [*WORKERS[language], self.prefix]
        process = subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE)
        self.running[language] = process
        if not (process.stdout and process.stdout.readline()):
            sys.exit(f"the {language} worker did not start")

    def kill(self, language: str) -> None:
        with self.running.pop(language) as process:
            process.kill()


@contextmanager
def crew_of(url: str, prefix: str) -> Iterator[Crew]:
    crew = Crew(url, prefix)
    try:
        for language in WORKERS:
            crew.start(language)
        yield crew
    finally:
        for language in list(crew.running):
            crew.kill(language)


def give_away(client: redkit.Client, crew: Crew) -> None:
    prefix, victims, kills = crew.prefix, cycle(WORKERS), 0
    queues = [client.queue("claims"), client.queue("payouts")]
    client.hset(prefix + "pot", mapping={"cents": POT, "shares": CLAIMS})
    queues[0].send_many(f"guest-{number}" for number in range(CLAIMS))
    deadline = time.monotonic() + TIME_LIMIT
    while any((stats := queue.stats()).ready + stats.active + stats.delayed for queue in queues):
        if time.monotonic() > deadline:
            sys.exit(f"the giveaway did not finish in {TIME_LIMIT} s")
        paid = client.hlen(prefix + "wallets")
        if kills < KILLS and paid >= CLAIMS * (kills + 1) / (KILLS + 2):
            victim, kills = next(victims), kills + 1
            crew.kill(victim)
            bar = "#" * (30 * paid // CLAIMS)
            print(
                f"[{bar:<30}] {paid:>4} of {CLAIMS} paid; SIGKILL to the {victim} worker",
                flush=True,
            )
            crew.start(victim)
        time.sleep(0.005)


def audit(client: redkit.Client, prefix: str) -> bool:
    drawn, wallets, payments, by = (
        {name: int(value) for name, value in client.hgetall(prefix + key).items()}
        for key in ("drawn", "wallets", "payments", "by")
    )
    print("Payouts made by", ", ".join(f"{name}: {count}" for name, count in by.items()))
    guests = {f"guest-{number}" for number in range(CLAIMS)}
    checks = {
        f"each of the {CLAIMS} claims was paid once": payments == dict.fromkeys(guests, 1),
        "each wallet holds what was drawn for it": wallets == drawn,
        f"the payouts add up to the pot, {POT / 100:.2f}": sum(wallets.values()) == POT,
        "all four languages took part": by.keys() == WORKERS.keys(),
    }
    for check, holds in checks.items():
        print("ok    " if holds else "FAILED", check)
    return all(checks.values())


def main() -> bool:
    throwaway.clean_up_on_sigterm()
    prefix = f"{{redkit-demo-{secrets.token_hex(8)}}}:"
    with ExitStack() as stack:
        url = os.environ.get("REDIS_URL") or stack.enter_context(throwaway.server()).url
        client = stack.enter_context(redkit.connect(url, namespace=prefix, decode_responses=True))
        stack.callback(client.delete_matching, prefix + "*")
        print(f"Sharing out {POT / 100:.2f} among {CLAIMS} claims, through {client!r}", flush=True)
        give_away(client, stack.enter_context(crew_of(url, prefix)))
        return audit(client, prefix)


try:
    sys.exit(0 if main() else 1)
except redkit.Error as error:
    sys.exit(str(error))
except KeyboardInterrupt:
    sys.exit(130)
