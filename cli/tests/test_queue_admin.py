import subprocess

import pytest

import redkit


@pytest.fixture
def queue(client):
    """Has 3 messages ready, 1 delayed and 2 dead."""
    queue = client.queue("q", max_attempts=1)
    queue.send_many([{"big": 2**64 + 1}, b"\xff\x00", "a", "b", "c"])
    queue.send("later", delay=600)
    for _ in range(2):
        queue.receive().dead_letter("no such order")
    return queue


def test_list_and_stats_count_each_state(command, data, queue, client):
    client.queue("other").send("x")
    held = client.queue("other").receive()
    other, ours = data("queue", "list")
    assert (other["queue"], other["active"], other["workers"]) == ("other", 1, 1)
    assert (ours["ready"], ours["delayed"], ours["dead"]) == (3, 1, 2)
    assert ours["oldest_seconds"] > 0
    header, row = command("queue", "stats", "q").splitlines()
    assert header.split()[:5] == ["QUEUE", "READY", "ACTIVE", "DELAYED", "DEAD"]
    assert row.split()[:5] == ["q", "3", "0", "1", "2"]
    held.ack()


def test_a_namespace_comes_from_the_option_or_the_environment(data, server, monkeypatch):
    with redkit.connect(server.url, namespace="shop:") as shop:
        shop.queue("orders").send("x")
    assert [queue["queue"] for queue in data("queue", "list", "--namespace", "shop:")] == ["orders"]
    monkeypatch.setenv("REDKIT_NAMESPACE", "shop:")
    assert data("queue", "stats", "orders")[0]["ready"] == 1


def test_peek_and_dead_show_bodies_exactly_and_take_nothing(command, data, queue):
    assert [message["body"] for message in data("queue", "peek", "q", "-n", "2")] == ["a", "b"]
    first, second = data("queue", "dead", "q")
    assert (first["body"], first["error"]) == ({"big": 2**64 + 1}, "no such order")
    assert (second["kind"], second["body"], second["hex"]) == ("bytes", None, "ff00")
    assert command("queue", "dead", "q").endswith("no such order  \\xff\\x00\n")
    assert (queue.stats().ready, queue.stats().dead) == (3, 2)


def test_dead_letters_are_read_past_one_page_and_a_reader_may_leave_early(data, client, until):
    queue = client.queue("q")
    queue.send_many(range(1100))
    worker = queue.consume(lambda message: message.dead_letter("bad"))
    until(lambda: queue.stats().dead == 1100)
    worker.stop()
    assert [letter["body"] for letter in data("queue", "dead", "q", "--all")] == list(range(1100))
    assert len(data("queue", "dead", "q")) == 20
    headed = subprocess.run("redkit queue dead q --all | head -1", shell=True, capture_output=True)
    assert headed.stdout.startswith(b"ID") and not headed.stderr


def test_pause_resume_and_redrive_steer_the_queue(command, data, queue):
    assert "3 ready" in command("queue", "pause", "q")
    assert queue.stats().paused and "paused" in command("queue", "list")
    command("queue", "resume", "q")
    assert data("queue", "redrive", "q") == [{"redriven": 2}]
    assert (queue.stats().paused, queue.stats().ready) == (False, 5)


def test_purge_deletes_nothing_without_consent(command, data, queue, terminal):
    assert "--yes" in command("queue", "purge", "q", input=b"y\n", status=1)
    for answer, status, ready in [("\n", 1, 3), ("\x04", 1, 3), (" Yes\n", 0, 0)]:
        asked = terminal("redkit", "queue", "purge", "q")
        asked.wait_for('delete 4 messages from "q"')
        asked.type(answer)
        assert (asked.wait(), queue.stats().ready) == (status, ready)
    assert data("queue", "purge", "q", "--dead", "--yes") == [{"deleted": 2}]
