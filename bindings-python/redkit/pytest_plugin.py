"""Fixtures that pytest finds by itself wherever redkit is installed."""

from collections.abc import Iterator

import pytest

from ._client import Client, connect
from .testing import LocalServer


@pytest.fixture
def redkit_server(monkeypatch: pytest.MonkeyPatch) -> Iterator[LocalServer]:
    """An empty server for this test alone. `REDIS_URL` names it."""
    with LocalServer() as server:
        monkeypatch.setenv("REDIS_URL", server.url)
        yield server


@pytest.fixture
def redkit_client(redkit_server: LocalServer) -> Iterator[Client]:
    """A client of `redkit_server`. After the test its workers are stopped and its locks freed."""
    with connect(redkit_server.url) as client:
        yield client
