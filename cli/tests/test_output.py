import unicodedata

import pytest

HOSTILE = "a\x1b]0;title\x07\x1b[2J\x9b31m\x7f\r\n\u202e\u2066z"


@pytest.fixture
def hostile(client):
    queue = client.queue(HOSTILE)
    queue.send_many([{"k": HOSTILE}, HOSTILE, HOSTILE.encode()], headers={HOSTILE: HOSTILE})
    queue.receive().dead_letter(HOSTILE)
    queue.send("x", group=HOSTILE)
    with client.lock(f"{HOSTILE}!", holder=HOSTILE):
        yield


def test_nothing_from_the_server_is_printed_as_an_escape(command, hostile):
    outputs = [
        command("metrics", "--once", "--lock", f"{HOSTILE}!", "--queue", HOSTILE),
        command("queue", "purge", HOSTILE, status=1),
        command("lock", "revoke", f"{HOSTILE}!", status=1),
        command("queue", "stats", f"{HOSTILE}!", status=1),
        command("queue", "pause", HOSTILE),
    ]
    for form in ([], ["--json"]):
        outputs += [command(topic, "list", *form) for topic in ("queue", "lock")]
        outputs += [command("queue", action, HOSTILE, *form) for action in ("peek", "dead")]
        outputs.append(command("lock", "show", f"{HOSTILE}!", *form))
    for output in outputs:
        assert "title" in output
        assert {c for c in output if unicodedata.category(c) in ("Cc", "Cf")} == {"\n"}


def test_json_keeps_the_exact_text(data, hostile):
    [letter] = data("queue", "dead", HOSTILE)
    assert (letter["body"], letter["headers"]) == ({"k": HOSTILE}, {HOSTILE: HOSTILE})
    assert data("queue", "list")[0]["queue"] == data("queue", "peek", HOSTILE)[0]["body"] == HOSTILE


def test_top_spells_out_escapes(terminal, hostile):
    top = terminal("redkit", "top", columns=250)
    top.wait_until(lambda: top.text.count(r"a\u{1b}]0;title\u{7}") == 3)
    assert not any(part.encode() in top.received for part in ("\x1b]", "\x07", "\x9b", "\u202e"))


def test_no_error_or_help_shows_a_password(command, server, monkeypatch):
    url = f"redis://ada:hunter2@127.0.0.1:{server.port}"
    monkeypatch.setenv("REDIS_URL", url)
    outputs = [
        command("--help"),
        command("queue", "list", status=1),
        command("doctor", status=1),
        command("queue", "list", url, status=2),
        command("queue", "list", "--url", f"{url}?oops", status=1),
        command("queue", "list", f"--timeout={url}", status=2),
    ]
    assert all(output and "hunter2" not in output for output in outputs)


def test_no_server_is_guessed(command, monkeypatch):
    monkeypatch.delenv("REDIS_URL")
    assert "pass --url, or set REDIS_URL" in command("queue", "list", status=1)
