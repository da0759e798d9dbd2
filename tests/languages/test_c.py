"""Runs the C and C++ tests, each against a new server, under the address and leak sanitizers."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SOURCE, BUILD = ROOT / "bindings-c/tests", ROOT / "build/c-tests"
CASES = [
    line.removeprefix("TEST(").split(")")[0]
    for path in sorted(SOURCE.glob("*.cpp"))
    for line in path.read_text().splitlines()
    if line.startswith("TEST(")
]


@pytest.fixture(scope="module", autouse=True)
def build():
    prefix = f"-DCMAKE_PREFIX_PATH={ROOT / 'build/prefix'}"
    subprocess.run(["cmake", "-S", SOURCE, "-B", BUILD, prefix], check=True)
    subprocess.run(["cmake", "--build", BUILD, "--parallel", str(os.cpu_count())], check=True)


@pytest.mark.parametrize("case", CASES)
def test_cpp(spawn, server, case):
    assert spawn(BUILD / "cases", case, REDIS_SOCKET_URL=f"unix://{server.socket}").wait() == 0


def test_plain_c(spawn):
    assert spawn(BUILD / "plain").wait() == 0
