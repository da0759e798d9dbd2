"""Fixtures for the Python binding's tests and for those that cross languages."""

import os
import signal
import subprocess
import sys
import textwrap
import time

import pytest

import redkit
import throwaway

# A shell's background job ignores these, and so would the processes that tests send them to.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)


@pytest.fixture
def server():
    with throwaway.server() as started:
        yield started


@pytest.fixture
def client(server):
    with redkit.connect(server.url) as connected:
        yield connected


@pytest.fixture
def until():
    def wait(condition):
        deadline = time.monotonic() + 30
        while not (result := condition()):
            assert time.monotonic() < deadline, "the condition never came true"
            time.sleep(0.005)
        return result

    return wait


@pytest.fixture
def spawn(server):
    """Starts a program with `REDIS_URL` set, and kills it after the test."""
    processes = []

    def start(*command, **env):
        environment = {**os.environ, "REDIS_URL": server.url, **env}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        processes.append(subprocess.Popen(command, env=environment, text=True, **pipes))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def python(spawn):
    """Starts a Python program that has a connected `client`."""
    header = "import asyncio, os, sys, time, redkit\nclient = redkit.connect()\n"
    return lambda code, **env: spawn(sys.executable, "-uc", header + textwrap.dedent(code), **env)
