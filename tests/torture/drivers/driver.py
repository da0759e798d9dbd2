"""The Python driver; see README.md."""

import asyncio
import functools
import itertools
import os
import sys
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from typing import Any

import redkit
import redkit.asyncio as aio

URL, TIMEOUT, LEASE, REPLICAS = sys.argv[1:]
RETRY_DELAY = 0.02


def seconds(millis: str) -> float:
    return int(millis) / 1000


client = aio.Client(
    URL,
    timeout=seconds(TIMEOUT),
    replicas=None if REPLICAS == "-" else int(REPLICAS),
    decode_responses=True,
)
talks: dict[str, "Talk"] = {}
jobs = itertools.count()


class Talk:
    def __init__(self, name: str) -> None:
        self.name, self.orders = name, asyncio.Queue[list[str]]()
        self.task: asyncio.Task[None] | None = None
        talks[name] = self

    def say(self, *words: object) -> None:
        print(self.name, *words, flush=True)

    def end(self) -> None:
        del talks[self.name]
        self.say("end")

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except redkit.Error as error:
            self.say("error", type(error).__name__, error.sent, error)


@functools.cache
def queue(name: str) -> aio.Queue:
    partitions = int(name.partition("#")[2] or 1)
    return client.queue(name, lease=seconds(LEASE), max_attempts=1000, partitions=partitions)


def lock(mode: str, name: str, **options: Any) -> aio.Lock:
    options["lease"] = seconds(LEASE)
    match mode.split("/"):
        case [weight, permits]:
            return client.semaphore(name, int(permits), weight=int(weight), **options)
        case ["multi"]:
            return client.multi_lock(name.split(","), **options)
        case ["mutex"]:
            return client.lock(name, **options)
    both = client.rwlock(name, **options)
    return both.read() if mode == "read" else both.write()


async def transact(talk: Talk, owner: Any, keys: list[str]) -> None:
    async def function(read: Any, write: Any) -> None:
        talk.say("read", *[await read.get(key) for key in keys])
        for command in (await talk.orders.get())[1:]:
            name, *args = command.split(",")
            write.send(queue(args[0]), args[1]) if name == "send" else write.call(name, *args)

    await owner.transaction(function)


def settle(message: aio.Message, verdict: str) -> Awaitable[None]:
    if verdict == "retry":
        return message.retry(RETRY_DELAY)
    if verdict == "dead":
        return message.dead_letter()
    return message.ack() if verdict == "ack" else message.rollback()


async def obey(talk: Talk, held: list[Any]) -> str:
    """Takes orders for a guard or for messages, and returns the verdict to leave with."""
    while True:
        with talk.reporting():
            match await talk.orders.get():
                case ["leave", verdict]:
                    return verdict
                case ["held"]:
                    talk.say("ok", int(held[0].held))
                    continue
                case ["transact", *keys]:
                    await transact(talk, held[0], keys)
                case ["release"]:
                    await held[0].release()
                case ["settle", index, verdict]:
                    await settle(held[int(index)], verdict)
            talk.say("ok")


async def consume(talk: Talk, name: str, concurrency: int, batch_size: int) -> None:
    async def handle(messages: list[aio.Message]) -> None:
        job = Talk(f"j{next(jobs)}")
        talk.say("job", job.name, " ".join(message.data for message in messages))
        try:
            verdict = await obey(job, messages)
        finally:
            job.end()
        if verdict == "rollback":
            raise redkit.Rollback
        if verdict != "ack":
            raise redkit.Retry(RETRY_DELAY) if verdict == "retry" else redkit.DeadLetter("told to")

    async def handle_one(message: aio.Message) -> None:
        await handle([message])

    if batch_size:
        worker = queue(name).consume_batch(handle, concurrency=concurrency, batch_size=batch_size)
    else:
        worker = queue(name).consume(handle_one, concurrency=concurrency)
    await talk.orders.get()
    await worker.stop(timeout=seconds(LEASE))


async def commands(lines: list[list[str]]) -> list[Any]:
    try:
        if len(lines) == 1:
            return [await client.call(*lines[0])]
        pipeline = client.pipeline()
        for line in lines:
            pipeline.call(*line)
        return await pipeline.execute()
    except redkit.Error as error:
        if error.replies is None:
            raise
        return error.replies


def fate(reply: object) -> str:
    if isinstance(reply, redkit.Error):
        return "?" if isinstance(reply, redkit.OutcomeUnknown) else "-"
    return str(reply)


async def call(talk: Talk, words: list[str]) -> None:
    with talk.reporting():
        match words:
            case ["lock", mode, names, wait, label]:
                async with lock(mode, names, wait=seconds(wait), holder=label) as guard:
                    talk.say("ok", *(guard.fences[name] for name in names.split(",")))
                    await obey(talk, [guard])
            case ["send", name, group, dedupe_key, delay, priority, *bodies]:
                given = {"group": group, "dedupe_key": dedupe_key}
                options: dict[str, Any] = {key: it for key, it in given.items() if it != "-"}
                options |= {"delay": seconds(delay)} if int(delay) else {}
                options |= {"priority": int(priority)} if int(priority) else {}
                if len(bodies) == 1:
                    await queue(name).send(bodies[0], **options)
                else:
                    await queue(name).send_many(bodies, **options)
                talk.say("ok")
            case ["receive", name, wait]:
                message = await queue(name).receive(seconds(wait))
                talk.say("ok", message.data if message else "")
                if message:
                    await obey(talk, [message])
            case ["consume", name, concurrency, batch_size]:
                await consume(talk, name, int(concurrency), int(batch_size))
                talk.say("ok")
            case ["commands", *lines]:
                replies = await commands([line.split(",") for line in lines])
                talk.say("ok", " ".join(map(fate, replies)))
            case ["transact", *keys]:
                await transact(talk, client, keys)
                talk.say("ok")


def start(talk: Talk, words: list[str]) -> None:
    def ended(task: asyncio.Task[None]) -> None:
        if not task.cancelled() and task.exception():
            talk.say("error", "Foreign", 0, repr(task.exception()))
        talk.end()

    talk.task = asyncio.create_task(call(talk, words))
    talk.task.add_done_callback(ended)


async def main() -> None:
    lines = asyncio.StreamReader(limit=1 << 24)
    protocol = asyncio.StreamReaderProtocol(lines)
    await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, sys.stdin)
    async for line in lines:
        verb, name, *words = line.decode().split()
        if verb == "open":
            start(Talk(name), words)
        elif not (talk := talks.get(name)):
            print(name, "end", flush=True)
        elif verb == "tell":
            talk.orders.put_nowait(words)
        elif talk.task:
            talk.task.cancel()
    os._exit(0)


asyncio.run(main())
