"""Pipelines, transactions and subscriptions, as Python sees them."""

import asyncio

import pytest

import redkit


def test_an_error_in_a_pipeline_comes_with_the_other_replies(client):
    pipeline = client.pipeline(atomic=True)
    with pytest.raises(redkit.ServerError, match="command 2 of 3") as caught:
        pipeline.set("k", 1).hgetall("k").incrbyfloat("k").execute()
    first, error, last = caught.value.replies
    assert (first, error.code, last) == (True, "WRONGTYPE", 2.0)
    error, value = pipeline.hgetall("k").call("GET", "k").execute(raise_on_error=False)
    assert (type(error), value) == (redkit.ServerError, b"2")
    with pipeline:
        assert len(pipeline.set("k", 9)) == 1
    assert client.register_script("return ARGV[1]")([], "x", client=pipeline).execute() == [b"x"]


def test_a_bulk_load_draws_on_its_items_as_it_goes(client):
    drawn, reports = [], []
    items = (drawn.append(n) or n for n in range(25_000))
    progress = lambda loaded: reports.append((loaded, len(drawn)))  # noqa: E731
    assert client.bulk_load(items, lambda pipeline, n: pipeline.set(n, n), progress) == 25_000
    assert reports == [(10_000, 10_000), (20_000, 20_000), (25_000, 25_000)]


def test_sixteen_processes_updating_one_balance_all_succeed(client, python):
    program = """
        print("ready"), input()
        for _ in range(200):
            client.transaction(lambda read, write: write.set("n", int(read.get("n") or 0) + 1))
        """
    processes = [python(program) for _ in range(16)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    assert [process.wait() for process in processes] == [0] * 16
    assert client.get("n") == b"3200"


def test_a_transaction_returns_or_raises_only_on_reads_that_still_hold(client):
    kept = []

    def check(read, write):
        kept.append(write)
        if read.get("k") is None:
            client.set("k", "now")
            raise KeyError
        return read.hgetall("h")

    assert client.transaction(check) == {} and len(kept) == 2
    with pytest.raises(redkit.InvalidArgument, match="already ended"):
        kept[0].set("late", 1)
    with pytest.raises(redkit.Conflict):
        client.transaction(lambda read, _: (read.get("n"), client.incr("n")), max_attempts=2)


def test_a_handler_that_fails_after_its_commit_is_not_retried(client):
    orders, receipts = client.queue("orders", backoff=0), client.queue("receipts")

    def handle(message):
        with client.lock("x") as guard:
            guard.transaction(lambda _, write: write.incr("guarded"))
        message.transaction(
            lambda _, write: write.incr("n").send(receipts, {"paid": 1}, priority=1)
        )
        raise OSError

    orders.send("x")
    with orders.consume(handle):
        assert receipts.receive().data == {"paid": 1}
    assert orders.stats() == redkit.Stats(0, 0, 0, 0, False)
    assert client.mget("n", "guarded") == [b"1", b"1"]


def test_a_subscription_yields_messages_and_gaps_until_it_is_closed(client, server):
    with redkit.connect(server.url, decode_responses=True).subscribe("a", patterns="b*") as events:
        assert events.receive(wait=0.01) is None
        client.publish("bee", "é")
        assert events.receive() == redkit.Published("bee", "é", "b*")
        client.call("CLIENT", "KILL", "TYPE", "pubsub")
        assert next(iter(events)) == redkit.Gap()
    assert list(events) == []


def test_all_of_it_can_be_awaited(server):
    async def main():
        client = await redkit.asyncio.connect(server.url)
        queue = client.queue("q")

        async def add(read, write):
            first, second = await asyncio.gather(read.get("a"), read.get("b"))
            write.mset({"a": int(first) + 1, "b": int(second) - 1}).send(queue, "moved")

        assert await client.bulk_load("ab", lambda pipeline, key: pipeline.set(key, 0)) == 2
        await asyncio.gather(*(client.transaction(add) for _ in range(20)))
        await (await queue.receive()).transaction(add)
        async with client.lock("x") as guard, await client.subscribe("done") as events:
            await guard.transaction(lambda _, write: write.publish("done", 1))
            assert (await anext(aiter(events))).data == b"1"
        assert await client.mget("a", "b") == [b"21", b"-21"]
        assert await queue.purge() == 20 and await client.delete_many("a") == 1

    asyncio.run(main())
