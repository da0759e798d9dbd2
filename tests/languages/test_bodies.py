"""What one language sends, the others get as the same kind, or not at all."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ECHO_IN_NODE = f"""
    const client = new (require({str(ROOT)!r}).Client)();
    const out = client.queue("out");
    client.queue("in").consume(({{ data, headers }}) => out.send(data, {{ headers }}));
"""


@pytest.mark.parametrize("language", ["node", "cpp"])
def test_bodies_and_headers_come_back_unchanged(client, spawn, c_tests, language):
    bodies = [b"", b"\0\xff", "", "订单 🧧", '"quoted"', {"n": [1, 0.1, None]}, 2**53, "x" * 2**24]
    client.queue("in").send_many(bodies, headers={"é": "✓"})
    spawn(*{"node": ["node", "-e", ECHO_IN_NODE], "cpp": [c_tests / "echo"]}[language])
    for body in bodies:
        message = client.queue("out").receive(wait=30)
        assert (message.data, type(message.data), message.headers) == (body, type(body), {"é": "✓"})
        message.ack()


def test_node_is_never_given_an_integer_that_it_would_round(client, spawn, until):
    client.queue("in").send({"id": 2**53 + 1})
    spawn("node", "-e", ECHO_IN_NODE)
    [letter] = until(client.queue("in").dead_letters)
    assert letter.data == {"id": 2**53 + 1} and "9007199254740993 cannot be held" in letter.error


def test_json_too_deep_for_python_fails_its_handler_and_can_be_listed(client, until):
    body = b"[" * 100_000 + b"]" * 100_000
    client.rpush("q", b"\xc1RK\x01" + bytes([2, 0, *range(16), 0x80]) + body)
    with client.queue("q", max_attempts=1).consume(lambda message: message.data):
        [letter] = until(client.queue("q").dead_letters)
    assert letter.data == body and "RecursionError" in letter.error


@pytest.mark.parametrize(
    ("kind", "body", "reason"), [(1, b"\xff", "UTF-8"), (2, b"{", "JSON"), (2, b"1e999", "exactly")]
)
def test_a_body_that_cannot_be_decoded_is_dead_with_the_reason(client, kind, body, reason):
    client.rpush("q", b"\xc1RK\x01" + bytes([kind, 0, *range(16), 0x80]) + body)
    assert client.queue("q").receive(wait=0) is None
    [letter] = client.queue("q").dead_letters()
    assert letter.data == body and reason in letter.error
