"""Plays a round for each line of input, as run.py describes."""

import sys
from contextlib import suppress

import redkit


def handle(message):
    if message.data == 0 and message.attempt == 1:
        raise redkit.Retry(0.002)


def count(read, write):
    read.get("count")
    write.incr("count")


def play(client, name):
    lock, queue = client.lock(f"{name}:lock"), client.queue(name)
    with lock as guard:
        with suppress(redkit.LockTimeout):
            lock.acquire(wait=0.002)
        guard.transaction(count)

    queue.send(bytes(2000), group=name, dedupe_key=name)
    queue.receive().dead_letter("on purpose")
    queue.purge_dead()
    client.queue("work").send_many(range(20))

    client.semaphore(f"{name}:permits", 2).acquire().release()
    client.cache("cache", ttl=1).get(name, str)
    client.rate_limiter("rate", 10).acquire(name)

    with client.subscribe(name) as events:
        client.pipeline().publish(name, "news").delete("count").execute()
        events.receive()
    with suppress(redkit.ServerError):
        client.call("NONSENSE")


with redkit.connect() as client:
    worker = client.queue("work").consume(handle, concurrency=4)
    leaked = []
    for name in map(str.strip, sys.stdin):
        play(client, name)
        visitor = redkit.connect()
        helper = visitor.queue("work").consume(handle)
        visitor.lock(name).acquire().release()
        if name.startswith("leak"):
            visitor.queue(name).send("left")
            leaked.append((visitor, helper, b"x" * 500_000))
        else:
            visitor.close()
        print(name, flush=True)
