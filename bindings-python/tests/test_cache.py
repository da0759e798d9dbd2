import asyncio

import pytest

import redkit


def unused(key):
    raise AssertionError(f"{key} was loaded")


def test_two_hundred_threads_in_eight_processes_cause_one_load(client, python):
    code = """
        from concurrent.futures import ThreadPoolExecutor

        def load(key):
            client.incr("loads")
            time.sleep(0.3)
            return {"id": key}

        print("ready")
        input()
        with ThreadPoolExecutor(25) as pool:
            values = list(pool.map(lambda _: client.cache("users").get(42, load), range(25)))
        assert values == [{"id": 42}] * 25
    """
    programs = [python(code) for _ in range(8)]
    assert [program.stdout.readline() for program in programs] == ["ready\n"] * 8
    for program in programs:
        print(file=program.stdin, flush=True)
    assert ([program.wait() for program in programs], client.get("loads")) == ([0] * 8, b"1")


@pytest.mark.parametrize("value", [b"\xff", "é", "", 0, False, [], {"a": [1.5, None]}, None])
def test_a_value_comes_back_as_its_kind(client, value):
    cache = client.cache("c")
    for loader in (lambda _: value, unused):
        found = cache.get("k", loader)
        assert (found, type(found)) == (value, type(value))


def test_a_failure_that_is_kept_does_not_keep_the_claim(client):
    cache = client.cache("c", wait=2)
    with pytest.raises(ZeroDivisionError) as kept:
        cache.get("k", lambda _: 1 / 0)
    with pytest.raises(redkit.InvalidArgument, match="JSON") as kept_too:
        cache.get("k", lambda _: object())
    assert cache.get("k", str.upper) == "K"
    assert kept.traceback and kept_too.traceback


def test_a_batch_loader_may_spell_its_keys_another_way(client):
    cache = client.cache("c")
    assert cache.get_many([1, 2, 3], lambda _: {"1": "a", b"2": "b", 9: "z"}) == {1: "a", 2: "b"}
    cache.invalidate_many([2])
    assert cache.get_many(iter("123"), lambda keys: dict.fromkeys(keys, 0)) == {"1": "a", "2": 0}
    with pytest.raises(redkit.InvalidArgument, match="mapping"):
        cache.get_many([4], list)
    with pytest.raises(redkit.InvalidArgument, match="a key must be"):
        cache.get(None, unused)


def test_a_filter_and_a_limiter(client):
    known = client.bloom("ids", capacity=1000, error_rate=1e-6)
    assert (known.add(1), known.add("1"), known.add_many(range(5))) == (True, False, 4)
    assert (4 in known, known.contains_many([b"4", 5])) == (True, [True, False])
    assert client.cache("c", bloom=known).get(5, unused) is None

    limiter = client.rate_limiter("api", limit=2, per=3600)
    limiter.acquire("a")
    assert limiter.try_acquire("a") == redkit.Admission(True, 0, 0)
    assert not (refusal := limiter.try_acquire("a")) and 1700 < refusal.retry_after <= 1800
    with pytest.raises(redkit.LockTimeout):
        limiter.acquire("a", wait=1)


def test_asyncio_tasks_share_a_load_and_a_cancelled_one_passes_it_on(server):
    async def main():
        async with await redkit.asyncio.connect(server.url) as client:
            known, began, loads = client.bloom("ids", 10), asyncio.Event(), []
            cache = client.cache("c", bloom=known, wait=2)
            await known.add_many(["k", "l"])

            async def load(key):
                loads.append(key)
                began.set()
                await asyncio.sleep(3600 if len(loads) == 1 else 0.01)
                return key

            first = asyncio.create_task(cache.get("k", load))
            await began.wait()
            others = asyncio.gather(*(cache.get("k", load) for _ in range(50)))
            first.cancel()
            assert (await others, loads) == (["k"] * 50, ["k"] * 2)
            assert await cache.get_many(["k", "l"], lambda _: {"l": 1}) == {"k": "k", "l": 1}
            assert await client.rate_limiter("api", 1).try_acquire()

    asyncio.run(main())
