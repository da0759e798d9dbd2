import re
import sys
from pathlib import Path

import pytest

import deployments

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
COMMANDS = {
    "python": lambda name: (sys.executable, EXAMPLES / f"python/{name}.py"),
    "node": lambda name: ("node", EXAMPLES / f"node/{name}.mjs"),
    "cpp": lambda name: (ROOT / f"build/examples/{name}",),
    "rust": lambda name: (ROOT / f"target/release/examples/{name}",),
}
PRINTS = {
    "quickstart": "got .*order.* 42",
    "bulk_load": "one by one.*\nin bulk.*\nloaded 10000\n",
    "transfer": "20 transfers: ada has 0, bob has 200\n",
}


def output_of(process):
    output, _ = process.communicate()
    assert process.returncode == 0, output
    return output


@pytest.mark.parametrize("name", PRINTS)
@pytest.mark.parametrize("language", COMMANDS)
def test_example(spawn, language, name):
    assert re.match(PRINTS[name], output_of(spawn(*COMMANDS[language](name))))


def test_leaders_in_four_languages_take_over_from_each_other(spawn, client, until):
    candidates, terms = [], []
    for command in COMMANDS.values():
        candidates.append(spawn(*command("leader")))
        until(lambda: client.inspect_lock("example:leader").holders)
        until(lambda: len(client.inspect_lock("example:leader").waiters) == len(candidates) - 1)
    for leader in candidates:
        terms.append(int(leader.stdout.readline().removeprefix("leading, in term ")))
        client.revoke_lock("example:leader")
        assert leader.stdout.readline() == "no longer leading\n"
    assert terms == sorted(set(terms))


def test_the_asio_example(spawn):
    assert output_of(spawn(*COMMANDS["cpp"]("asio"))) == "got order 42\n"


def test_the_visit_counter(spawn):
    assert output_of(spawn(*COMMANDS["python"]("visits"))).endswith("3 visits by 2 people\n")


def test_the_chat(spawn, client, until):
    ada, bob = (spawn(*COMMANDS["node"]("chat"), name) for name in ("ada", "bob"))
    until(lambda: client.call("PUBSUB", "NUMSUB", "example:chat")[1] == 2)
    print("hello\x1b[2J", file=ada.stdin, flush=True)
    assert bob.stdout.readline() == "ada: hello [2J\n"
    output_of(bob)


def test_the_demo_adds_up_and_touches_only_its_own_keys(spawn, client):
    client.set("claims", "not the demo's")
    output = output_of(spawn(sys.executable, EXAMPLES / "red-packet/run.py"))
    assert (output.count("SIGKILL"), output.count("\nok ")) == (8, 4)
    assert list(client.scan_iter()) == [b"claims"]


@pytest.mark.parametrize("kind", ["tls", "cluster"])
def test_the_demo_runs_with_only_the_url_changed(spawn, kind):
    with deployments.start(kind) as servers:
        command = ("env", *servers.env, sys.executable, EXAMPLES / "red-packet/run.py")
        assert output_of(spawn(*command, REDIS_URL=servers.url)).count("\nok ") == 4


@pytest.mark.parametrize(
    "path", sorted(EXAMPLES.glob("*/quickstart.*")), ids=lambda path: path.name
)
def test_the_readme_shows_the_quickstart_that_runs(path):
    assert path.read_text() in (ROOT / "README.md").read_text()
