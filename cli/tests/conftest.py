"""The command is tested as pip installs it, and where the host matters, as npm does too."""

import json
import os
import subprocess

import pytest

from terminal import Terminal


@pytest.fixture(autouse=True)
def environment(monkeypatch, server):
    monkeypatch.setenv("REDIS_URL", server.url)
    monkeypatch.delenv("REDKIT_NAMESPACE", raising=False)


@pytest.fixture(params=["pip", "npm"])
def hosted(request):
    npm = ["node", str(request.config.rootpath / "bindings-node/dist/cli.js")]
    return npm if request.param == "npm" else ["redkit"]


@pytest.fixture
def command():
    """Runs the command, checks its status, and gives its output, or its errors if it is to fail."""

    def run(*args, status=0, input=b""):
        done = subprocess.run(["redkit", *args], input=input, capture_output=True)
        assert done.returncode == status, done
        return ((status and done.stderr) or done.stdout).decode()

    return run


@pytest.fixture
def data(command):
    return lambda *args, **more: list(
        map(json.loads, command("--json", *args, **more).splitlines())
    )


@pytest.fixture
def terminal():
    opened = []

    def start(*program, **size):
        opened.append(Terminal(program, os.environ, **size))
        return opened[-1]

    yield start
    for one in opened:
        one.close()
