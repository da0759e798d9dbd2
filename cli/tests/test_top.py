import json
import re
import signal
import termios

TOP = ["top", "--interval", "100ms"]


def test_it_follows_queues_and_locks_and_leaves_the_terminal_as_it_was(hosted, terminal, client):
    top = terminal(*hosted, *TOP)
    top.wait_for("Queues (0)")
    client.queue("emails").send_many(["x"] * 250)
    with client.lock("report", holder="nightly"):
        top.wait_until(lambda: re.search(r"emails +250 +0 +0 +0 +\d+m?s ", top.text))
        top.wait_until(lambda: re.search(r"report +mutex .* nightly on ", top.text))
    top.wait_for("Locks (0)")
    client.queue("emails").send_many(["x"] * 50)
    top.wait_until(lambda: re.search(r"emails +300 .*█", top.text))
    top.type("q")
    assert top.wait() == 0
    assert b"\x1b[?1049l" in top.received and termios.tcgetattr(top.descriptor)[3] & termios.ECHO


def test_it_scrolls_and_bears_any_size(terminal, client):
    for number in range(30):
        client.queue(f"q{number:02}").send("x")
    client.queue("worst").send_many(["x"] * 100)
    top = terminal("redkit", *TOP, columns=80, rows=16)
    top.wait_for("Queues (8 of 31)")
    assert "worst" in top.text.splitlines()[2]
    top.type("j" * 40)
    top.wait_for("q29")
    for size in [(1, 1), (20, 3), (3, 40)]:
        drawn = len(top.received)
        top.resize(*size)
        top.wait_until(lambda drawn=drawn: b"\x1b[2J" in top.received[drawn:])
    top.resize(200, 50)
    top.wait_for("Queues (31)")


def test_it_says_when_it_is_out_of_date_and_recovers(terminal, server):
    top = terminal("redkit", *TOP, "--timeout", "300ms")
    top.wait_for("Queues (0)")
    server.process.send_signal(signal.SIGSTOP)
    top.wait_for("Out of date")
    server.process.send_signal(signal.SIGCONT)
    top.wait_for("q quit")
    top.process.terminate()
    assert top.wait() == 143 and termios.tcgetattr(top.descriptor)[3] & termios.ECHO


def test_rates_are_in_step_with_what_was_sent_and_acked(spawn, client):
    top = spawn("redkit", *TOP, "--json", "--queue", "q")
    samples = (json.loads(line)["queues"][0] for line in top.stdout)
    assert next(samples)["in_per_second"] is None
    queue = client.queue("q")
    queue.send_many(["x"] * 40)
    busy = next(sample for sample in samples if sample["ready"] == 40)
    assert busy["in_per_second"] > 0 and busy["out_per_second"] == 0
    queue.receive().ack()
    busy = next(sample for sample in samples if sample["out_per_second"])
    assert busy["in_per_second"] == 0


def test_without_a_terminal_it_names_what_to_use(command):
    assert "top --json" in command("top", status=1)
