import threading
import time
from datetime import UTC, datetime, timedelta

import pytest

import redkit


def counts(queue):
    stats = queue.stats()
    return stats.ready, stats.active, stats.delayed, stats.dead


def test_bodies_arrive_as_they_were_sent(client):
    queue = client.queue("q")
    bodies = [b"\xff", "é", "", {"n": [2**80, 0.1, None]}, None, 7, "x" * 2**20]
    for id, body in zip(queue.send_many(iter(bodies)), bodies, strict=True):
        message = queue.receive()
        assert (message.id, message.data, type(message.data)) == (id, body, type(body))
        message.ack()
    assert queue.receive(wait=0) is None


def test_what_a_handler_raises_decides_the_outcome(client, until, caplog):
    queue = client.queue("q", max_attempts=2, backoff=0.01)
    seen = []

    def handle(message):
        seen.append((message.data, message.attempt, message.rollbacks))
        if message.data == "rollback" and not message.rollbacks:
            raise redkit.Rollback
        if message.data == "retry":
            raise redkit.Retry(delay=timedelta(hours=1))
        if message.data == "dead":
            raise redkit.DeadLetter("why")
        if message.data == "error":
            raise SystemExit("boom")

    queue.send_many(["rollback", "retry", "dead", "error"])
    with queue.consume(handle):
        until(lambda: counts(queue) == (0, 0, 1, 2))
    assert seen[:2] == [("rollback", 1, 0), ("rollback", 1, 1)]
    assert seen[-2:] == [("error", 1, 0), ("error", 2, 0)]
    dead, error = queue.dead_letters()
    assert (dead.error, error.error, error.attempts) == ("why", "SystemExit: boom", 2)
    assert error.sent_at <= error.died_at <= datetime.now(UTC)
    assert queue.dead_letters(after=dead.cursor) == [error]
    assert [record.exc_info[0] for record in caplog.records if record.exc_info] == [
        SystemExit,
        SystemExit,
    ]
    assert (queue.redrive(), queue.purge(), queue.purge_dead()) == (2, 3, 0)


def test_a_handler_that_returns_a_coroutine_has_not_done_its_work(client, until):
    class Later:
        def __await__(self):
            yield

    queue = client.queue("q", max_attempts=1)
    queue.send("x")
    with queue.consume(lambda _: Later()):
        assert "redkit.asyncio" in until(queue.dead_letters)[0].error


def test_concurrency_is_threads(client):
    queue, together = client.queue("q"), threading.Barrier(9)
    queue.send_many(range(8))
    with queue.consume(lambda _: together.wait(), concurrency=8):
        together.wait(30)
    assert counts(queue) == (0, 0, 0, 0)


def test_send_options_reach_the_queue(client):
    queue = client.queue("q", max_length=4)
    later = queue.send("later", at=datetime.now(UTC) + timedelta(hours=1), dedupe_key="k")
    assert queue.send("again", dedupe_key="k", dedupe_window=5) == later
    urgent = redkit.Outgoing("urgent", priority=9, group="g", headers={"trace": "7"})
    with pytest.raises(redkit.QueueFull) as caught:
        queue.send_many(["a", "b", urgent, "c"], priority=1)
    assert caught.value.sent == 3
    assert [(one.data, one.priority) for one in queue.peek(2)] == [("urgent", 9), ("a", 1)]
    assert queue.cancel(later) and not queue.cancel(later)
    queue.pause()
    assert queue.stats().paused and queue.receive(wait=0) is None
    queue.resume()
    message = queue.receive()
    assert (message.group, message.headers, message.held) == ("g", {"trace": "7"}, True)


def test_a_batch_handler_settles_some_messages_itself(client, until):
    def handle(messages):
        assert [message.data for message in messages] == [0, 1, 2]
        messages[0].dead_letter("first")
        messages[1].retry(delay=3600)

    queue = client.queue("q")
    queue.send_many(range(3))
    with queue.consume_batch(handle, batch_size=10):
        until(lambda: counts(queue) == (0, 0, 1, 1))


def test_a_handler_past_its_time_limit_sees_it_and_has_failed(client, until):
    queue = client.queue("q", max_attempts=1)
    queue.send("x")
    with queue.consume(lambda message: until(lambda: not message.held), time_limit=0.05):
        assert "time limit" in until(queue.dead_letters)[0].error


@pytest.mark.parametrize("how", ["stop", "close"])
def test_a_handler_may_stop_its_own_worker(client, server, how):
    own = redkit.connect(server.url)
    worker = own.queue("q").consume(lambda _: worker.stop() if how == "stop" else own.close())
    started = time.monotonic()
    client.queue("q").send("x")
    worker.wait()
    assert time.monotonic() - started < 10
    assert counts(client.queue("q")) == (0, 0, 0, 0)


def test_a_worker_that_cannot_log_in_says_so(server):
    queue = redkit.Client(server.url.replace("//", "//ada:wrong@")).queue("q")
    with pytest.raises(redkit.AuthError):
        queue.consume(print).wait()


def test_a_worker_drains_the_partitions_that_a_sender_opened(client, until):
    client.queue("q", partitions=4).send_many(range(20), group="in order")
    with pytest.raises(redkit.InvalidArgument, match="4 partitions"):
        client.queue("q").send("x")
    seen = []
    with client.queue("q").consume(lambda message: seen.append(message.data), concurrency=4):
        until(lambda: seen == list(range(20)))
