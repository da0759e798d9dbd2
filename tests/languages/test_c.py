"""Runs the C and C++ tests, each against a new server, under the address and leak sanitizers."""

from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2] / "bindings-c/tests"
CASES = [
    line.removeprefix("TEST(").split(")")[0]
    for path in sorted(SOURCE.glob("*.cpp"))
    for line in path.read_text().splitlines()
    if line.startswith("TEST(")
]


@pytest.mark.parametrize("case", CASES)
def test_cpp(c_tests, spawn, server, case):
    assert spawn(c_tests / "cases", case, REDIS_SOCKET_URL=f"unix://{server.socket}").wait() == 0


def test_plain_c(c_tests, spawn):
    assert spawn(c_tests / "plain").wait() == 0


def test_every_c_function_bears_null_pointers_and_bad_text(c_tests, spawn):
    assert spawn(c_tests / "misuse").wait() == 0
