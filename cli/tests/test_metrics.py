import socket
import subprocess
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest
from prometheus_client.parser import text_string_to_metric_families


def samples(page):
    found = [one for family in text_string_to_metric_families(page) for one in family.samples]
    values = {(one.name.removeprefix("redkit_"), *one.labels.values()): one.value for one in found}
    assert len(values) == len(found)
    return values


def get(url):
    with build_opener(ProxyHandler({})).open(url, timeout=30) as response:
        return samples(response.read().decode())


def test_gauges_cover_queues_and_the_locks_that_matter(command, client, spawn, until):
    client.queue('a "b"').send_many(["x", "y"])
    client.queue('a "b"').pause()
    for name in ("\n", "\\n"):
        client.queue(name).send("x")
    with client.lock("order:42"), client.lock("stuck"):
        spawn("redkit", "lock", "run", "stuck", "--", "true")
        until(lambda: ("lock_waiters", "stuck") in samples(command("metrics", "--once")))
        found = samples(command("metrics", "--once"))
        named = samples(command("metrics", "--once", "--lock", "order:42", "--queue", "idle"))
    assert found["queue_ready_messages", 'a "b"'] == 2 and found["queue_paused", 'a "b"'] == 1
    assert found["up",] == found["lock_waiters", "stuck"] == 1 and found["locks_held",] == 2
    assert found["lock_held_seconds", "stuck"] > 0 and ("lock_holders", "order:42") not in found
    assert named["lock_holders", "order:42"] == 1 and named["queue_ready_messages", "idle"] == 0


def test_it_serves_past_bad_requests_and_an_outage(client, server):
    client.queue("q").send("x")
    program = ["redkit", "metrics", "--listen", "127.0.0.1:0", "--timeout", "1s"]
    with subprocess.Popen(program, stderr=subprocess.PIPE, text=True) as exporter:
        try:
            url = exporter.stderr.readline().split()[-1]
            address = ("127.0.0.1", int(url.split(":")[2].removesuffix("/metrics")))
            with socket.create_connection(address), socket.create_connection(address) as garbled:
                garbled.sendall(b"\0\r\n\r\n")
                assert garbled.recv(12) == b"HTTP/1.1 400"
                assert get(f"{url}?x=1")["queue_ready_messages", "q"] == 1
            with pytest.raises(HTTPError, match="404"):
                get(f"{url}/other")
            server.process.kill()
            assert get(url) == {("up",): 0}
        finally:
            exporter.kill()


def test_by_default_it_listens_on_loopback(command):
    assert "[default: 127.0.0.1:" in command("metrics", "--help")
