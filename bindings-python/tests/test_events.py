import asyncio
import logging
import math

import pytest

import redkit


def heard(caplog, kind):
    return [record for record in caplog.records if getattr(record, "redkit_kind", None) == kind]


def test_events_are_log_records_with_their_kind_and_name(server, caplog, until):
    with redkit.connect(server.url, warn_after=0.05) as client:
        client.queue("q").send("slow")
        guard, message = client.lock("100%s").acquire(), client.queue("q").receive()
        [held] = until(lambda: heard(caplog, "lock_held_long"))
        assert (held.name, held.levelno, held.redkit_name) == ("redkit", logging.WARNING, "100%s")
        assert held.getMessage() == 'lock "100%s" has been held for over 50ms'
        assert message.id in until(lambda: heard(caplog, "message_held_long"))[0].getMessage()

        client.delete("100%s")
        with pytest.raises(redkit.LockLost):
            guard.release()
    assert [record.redkit_name for record in heard(caplog, "lock_lost")].count("100%s") == 1


def test_a_handlers_error_is_logged_once_with_its_traceback_and_counted(client, caplog, until):
    queue = client.queue("q", max_attempts=1)
    queue.send_many([1, 0])
    with queue.consume(lambda message: 1 / message.data):
        until(lambda: heard(caplog, "messages_dead"))
    [failure] = heard(caplog, "handler_failed")
    assert (failure.levelno, failure.exc_info[0]) == (logging.ERROR, ZeroDivisionError)
    assert client.counters() == redkit.Counters(0, 0, 2, 2, 1, 1, 1, 0, 0)


def test_health_says_why_a_worker_stopped(client, caplog, until):
    client.set("q", "not a list")
    worker = client.queue("q").consume(print)
    until(lambda: worker.health().state == "stopped")
    assert not worker.health().healthy and isinstance(worker.health().error, redkit.ServerError)
    assert until(lambda: heard(caplog, "worker_failed"))[0].levelno == logging.ERROR


def test_an_asyncio_worker_is_stuck_while_a_handler_overruns(server):
    async def main():
        async with await redkit.asyncio.connect(server.url, warn_after=0.05) as client:
            go = asyncio.Event()
            worker = client.queue("q").consume(lambda _: go.wait())
            assert worker.health() == redkit.Health(True, "running", 0, 0, None)
            await client.queue("q").send(1)
            while worker.health().state != "stuck":
                await asyncio.sleep(0.005)
            assert worker.health().busy == 1 and worker.health().longest >= 0.05
            go.set()
        assert client.counters().messages_acked == 1

    asyncio.run(main())


def test_warn_after_can_be_never_but_not_always(server):
    with redkit.connect(server.url, warn_after=math.inf) as client:
        client.queue("q").send(1)
        with client.lock("x"):
            client.queue("q").receive().ack()
    with pytest.raises(redkit.InvalidArgument, match="warn_after must be at least"):
        redkit.Client(server.url, warn_after=0)


PRELUDE = """
        import logging, threading
        os.dup2(1, 2)
        def lose(name):
            guard = client.lock(name).acquire()
            client.delete(name)
            try:
                guard.release()
            except redkit.LockLost:
                pass
"""


def output_of(process):
    output, _ = process.communicate(timeout=30)
    assert process.returncode == 0
    return output


def test_with_logging_unset_even_the_last_event_before_exit_reaches_standard_error(python):
    assert output_of(python(PRELUDE + "        lose('x')")).startswith('lock "x" was lost')


def test_a_forked_child_logs_and_counts_only_its_own(python):
    program = """
        seen = []
        logging.getLogger("redkit").addFilter(lambda it: seen.append((os.getpid(), it.redkit_name)))
        lose("parent")
        child = os.fork()
        if not child:
            lose("child")
        own = lambda: [name for pid, name in seen if pid == os.getpid()]
        while not own():
            time.sleep(0.005)
        if child:
            os.wait()
        print(*own(), client.counters().locks_lost)
        """
    assert output_of(python(PRELUDE + program)).split() == ["child", "1", "parent", "1"]


def test_a_log_handler_that_hangs_stops_neither_exit_nor_the_release_of_locks(client, python):
    program = """
        entered = threading.Event()
        logging.getLogger("redkit").addFilter(lambda _: entered.set() or time.sleep(999))
        lose("x")
        entered.wait()
        guard = client.lock("kept", lease=600).acquire()
        """
    output_of(python(PRELUDE + program))
    assert not client.exists("kept")


def test_a_log_filter_that_raises_does_not_end_the_events(python):
    program = """
        seen = []
        logging.getLogger("redkit").addFilter(lambda it: seen.append(it) or 1 / 0)
        for count in (1, 2):
            lose("x")
            while len(seen) < count:
                time.sleep(0.005)
        """
    assert output_of(python(PRELUDE + program)).count("ZeroDivisionError") == 2
