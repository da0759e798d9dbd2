"""redkit and its peers behind one interface.

Each is imported on use, so a process holds only the library that it times. Blocking libraries
are called straight from coroutines, as the loop has nothing else to run meanwhile.
"""

import asyncio
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib import import_module
from typing import Any

from job import LEASE

Handler = Callable[[str], None]


def open_lock(library: str, client: Any, name: str) -> AbstractContextManager[object]:
    locks: dict[str, Callable[[], AbstractContextManager[object]]] = {
        "redkit": lambda: client.lock(name),
        "python-redis-lock": lambda: import_module("redis_lock").Lock(client, name, LEASE),
    }
    return locks.get(library, lambda: client.lock(name, timeout=LEASE))()


def open_client(library: str, url: str) -> Any:
    if library == "redkit":
        return import_module("redkit").connect(url)
    if library == "redis-py.cluster":
        return import_module("redis").RedisCluster.from_url(url)
    return import_module("redis").from_url(url, max_connections=1000)


async def open_awaited_client(library: str, url: str) -> Any:
    if library == "redkit.asyncio":
        return await import_module(library).connect(url)
    if library == "redis-py.asyncio":
        return import_module("redis.asyncio").from_url(url, max_connections=1000)
    glide, (host, port) = import_module("glide"), url.removeprefix("redis://").split(":")
    configuration = glide.GlideClientConfiguration(
        [glide.NodeAddress(host, int(port))], request_timeout=10_000
    )
    return await glide.GlideClient.create(configuration)


class Queue(ABC):
    blocks = False

    @abstractmethod
    async def open(self, url: str, name: str) -> None: ...

    @abstractmethod
    async def send(self, body: str) -> None: ...

    async def send_many(self, bodies: list[str]) -> None:
        for body in bodies:
            await self.send(body)

    @abstractmethod
    def consume(self, handler: Handler, concurrency: int) -> None: ...

    async def settle(self) -> None:
        """Wait until the server has every ack. A peer's shutdown is not part of the work."""
        while await self.backlog():
            await asyncio.sleep(0.001)

    @abstractmethod
    async def backlog(self) -> int:
        """How many messages the server holds that have not been acked."""

    @abstractmethod
    async def close(self) -> None: ...


def unacked(stats: Any) -> int:
    return int(stats.ready + stats.active + stats.delayed + stats.dead)


class Redkit(Queue):
    blocks = True
    partitions = 1

    async def open(self, url: str, name: str) -> None:
        self.client = import_module("redkit").connect(url)
        self.queue = self.client.queue(name, partitions=self.partitions)

    async def send(self, body: str) -> None:
        self.queue.send(body)

    async def send_many(self, bodies: list[str]) -> None:
        self.queue.send_many(bodies)

    def consume(self, handler: Handler, concurrency: int) -> None:
        self.worker = self.queue.consume(lambda m: handler(m.data), concurrency=concurrency)

    async def settle(self) -> None:
        self.worker.stop()

    async def backlog(self) -> int:
        return unacked(self.queue.stats())

    async def close(self) -> None:
        self.client.close()


class RedkitPartitioned(Redkit):
    partitions = 6


class RedkitAsyncio(Queue):
    async def open(self, url: str, name: str) -> None:
        self.client = await import_module("redkit.asyncio").connect(url)
        self.queue = self.client.queue(name)

    async def send(self, body: str) -> None:
        await self.queue.send(body)

    async def send_many(self, bodies: list[str]) -> None:
        await self.queue.send_many(bodies)

    def consume(self, handler: Handler, concurrency: int) -> None:
        async def handle(message: Any) -> None:
            handler(message.data)

        self.worker = self.queue.consume(handle, concurrency=concurrency)

    async def settle(self) -> None:
        await self.worker.stop()

    async def backlog(self) -> int:
        return unacked(await self.queue.stats())

    async def close(self) -> None:
        await self.client.close()


class Chasquimq(Queue):
    worker: Any = None

    async def open(self, url: str, name: str) -> None:
        self.url, self.name = url, name
        self.queue = import_module("chasquimq").Queue(name, redis_url=url)
        self.inspector = import_module("redis").from_url(url)

    async def send(self, body: str) -> None:
        await self.queue.add("", body)

    async def send_many(self, bodies: list[str]) -> None:
        await self.queue.add_bulk([{"name": "", "data": body} for body in bodies])

    def consume(self, handler: Handler, concurrency: int) -> None:
        async def handle(job: Any) -> None:
            handler(job.data)

        self.worker = import_module("chasquimq").Worker(
            self.name,
            handle,
            redis_url=self.url,
            concurrency=concurrency,
            read_count=256,
            read_block_ms=50,  # its shutdown waits for the blocking read
            events_enabled=False,
            delayed_enabled=False,
            run_scheduler=False,
        )
        self.running = asyncio.create_task(self.worker.run())

    async def backlog(self) -> int:
        return int(self.inspector.xlen(f"{{chasqui:{self.name}}}:stream"))

    async def close(self) -> None:
        if self.worker:
            await self.worker.close()
            await self.running
        await self.queue.close()
        # Its threads abort the process if they are still inside Python when that exits.
        await asyncio.sleep(0.05)


class Bullmq(Queue):
    worker: Any = None

    async def open(self, url: str, name: str) -> None:
        self.url, self.name = url, name
        options = {"connection": url, "defaultJobOptions": {"removeOnComplete": True}}
        self.queue = import_module("bullmq").Queue(name, options)

    async def send(self, body: str) -> None:
        await self.queue.add("", body)

    async def send_many(self, bodies: list[str]) -> None:
        await self.queue.addBulk([{"name": "", "data": body} for body in bodies])

    def consume(self, handler: Handler, concurrency: int) -> None:
        async def handle(job: Any, _token: str) -> None:
            handler(job.data)

        options = {"connection": self.url, "concurrency": concurrency}
        self.worker = import_module("bullmq").Worker(self.name, handle, options)

    async def backlog(self) -> int:
        return int(await self.queue.getJobCountByTypes("waiting", "active", "delayed", "failed"))

    async def close(self) -> None:
        if self.worker:
            await self.worker.close(force=True)
        await self.queue.close()


class Dramatiq(Queue):
    blocks = True
    worker: Any = None

    async def open(self, url: str, name: str) -> None:
        # Read on import. By default it fetches two messages a thread and then sleeps.
        os.environ["dramatiq_queue_prefetch"] = "1000"  # noqa: SIM112
        self.name = name
        self.broker = import_module("dramatiq.brokers.redis").RedisBroker(
            client=open_client("redis-py", url), middleware=[]
        )
        declare = import_module("dramatiq").actor(
            actor_name="handle", queue_name=name, broker=self.broker
        )
        self.actor = declare(lambda body: self.handler(body))

    async def send(self, body: str) -> None:
        self.actor.send(body)

    def consume(self, handler: Handler, concurrency: int) -> None:
        self.handler = handler
        self.worker = import_module("dramatiq").Worker(
            self.broker, worker_threads=concurrency, worker_timeout=50
        )
        self.worker.start()

    async def backlog(self) -> int:
        return int(self.broker.do_qsize(self.name))

    async def close(self) -> None:
        if self.worker:
            self.worker.stop()
        self.broker.close()


QUEUES: dict[str, type[Queue]] = {
    "redkit": Redkit,
    "redkit.partitioned": RedkitPartitioned,
    "redkit.asyncio": RedkitAsyncio,
    "chasquimq": Chasquimq,
    "bullmq": Bullmq,
    "dramatiq": Dramatiq,
}
