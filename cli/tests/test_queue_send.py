import signal
import subprocess

import pytest

SEND = ["queue", "send", "q"]


@pytest.fixture
def bodies(client):
    return lambda: [message.data for message in client.queue("q").peek(1000)]


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "messages").write_bytes(content)
        return tmp_path / "messages"

    return save


def test_an_argument_arrives_as_the_kind_that_was_asked_for(command, data, client, bodies):
    first = command(*SEND, "订单 1").strip()
    command(*SEND, "-5")
    command(*SEND, "raw", "--as", "bytes")
    command(*SEND, "[1]", "--as", "text")
    [last] = data(*SEND, '{"id": 18446744073709551616}')
    assert bodies() == ["订单 1", "-5", b"raw", "[1]", {"id": 2**64}]
    ids = [message.id for message in client.queue("q").peek()]
    assert [ids[0], ids[-1]] == [first, last["id"]]


def test_what_could_be_text_or_json_is_not_guessed_at(command, bodies):
    assert "--as json or --as text" in command(*SEND, '{"id": 1}', status=1)
    assert "line 2: it looks like JSON" in command(*SEND, input=b'\n{"id": 1}\n', status=1)
    assert bodies() == []


def test_options_go_with_the_message(command, client):
    options = ["--priority", "3", "--group", "ada", "--header", "trace=a=b", "--dedupe-key", "k"]
    assert command(*SEND, "one", *options) == command(*SEND, "again", *options)
    command(*SEND, "--delay", "1.5 H", input=b"a\nb\n")
    [message] = client.queue("q").peek()
    assert (message.priority, message.group, message.headers) == (3, "ada", {"trace": "a=b"})
    assert client.queue("q").stats().delayed == 2
    assert "a number and a unit" in command(*SEND, "x", "--delay", "5", status=2)
    assert "only the first" in command(*SEND, "--dedupe-key", "k", input=b"a\nb\n", status=1)


@pytest.mark.parametrize(
    "content",
    ["a\t\n é", "\ufeffa\t\r\n é\r\n", "a\t\r é\r", "\n\na\t \n \t\n\ufeff é  \n\n"],
)
def test_lines_are_the_same_however_they_were_saved(command, saved, bodies, content):
    assert command(*SEND, "--file", saved(content.encode())) == "sent 2 messages\n"
    command(*SEND, "-", input=content.encode())
    command(*SEND, "--file", saved(content.encode("utf-16")))
    assert bodies() == ["a\t", " é"] * 3


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'1\r\n\r\n"caf\xe9"\r\n', "line 3: it is not UTF-8"),
        ("1\n2\n".encode("utf-16-le"), "line 1: it is not UTF-8"),
        (b'1\r{\r"a": 1}', "line 2: it is not JSON"),
    ],
)
def test_a_file_with_a_bad_line_sends_nothing(command, saved, bodies, content, cause):
    error = command(*SEND, "--as", "json", "--file", saved(content), status=1)
    assert cause in error and "nothing was sent" in error
    assert bodies() == []


def test_a_whole_file_can_be_one_message(command, saved, bodies):
    command(*SEND, "--whole", "--as", "json", "--file", saved(b'\xef\xbb\xbf{\r\n"a": 1\r\n}\r\n'))
    command(*SEND, "--whole", "--as", "bytes", input=b"\xff\0\r\n")
    assert bodies() == [{"a": 1}, b"\xff\0\r\n"]


def test_a_pipe_stops_at_a_bad_line_and_says_how_far_it_got(command, bodies):
    error = command(*SEND, "--as", "json", input=b"1\n\n2\noops\n3\n", status=1)
    assert "line 4" in error and "sent 2 messages, up to line 3" in error
    assert bodies() == [1, 2]


def test_a_line_without_end_is_refused(command):
    assert "limit of 128 MiB" in command(*SEND, "--file", "/dev/zero", status=1)


def test_a_slow_pipe_is_sent_as_it_comes_and_a_signal_reports_the_count(bodies, until):
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(["redkit", *SEND], bufsize=0, **pipes) as sender:
        for count, part in enumerate([b"one\r", b"\ntwo\r\nthr"], 1):
            sender.stdin.write(part)
            until(lambda count=count: len(bodies()) == count)
        sender.send_signal(signal.SIGTERM)
        assert b"sent 2 messages, up to line 2" in sender.stderr.read()
    assert (sender.returncode, bodies()) == (143, ["one", "two"])


def test_a_large_file_goes_in_order_under_a_progress_bar(terminal, saved, client, bodies):
    lines = [f"message {number:030}" for number in range(30_000)]
    shown = terminal("redkit", *SEND, "--file", str(saved("\r\n".join(lines).encode())))
    assert shown.wait() == 0
    assert b"/30,000 sent" in shown.received and shown.text.strip() == "sent 30000 messages"
    assert bodies() == lines[:1000]
    assert client.call("LINDEX", "q", -1).endswith(lines[-1].encode())


def test_a_partitioned_queue_is_sent_to_as_it_stands(command, data):
    command(*SEND, "first", "--partitions", "4")
    command(*SEND, input=b"a\nb\nc\n")
    [stats] = data("queue", "stats", "q")
    assert (stats["ready"], stats["partitions"]) == (4, 4)
