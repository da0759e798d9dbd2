"""The web examples, started as their first lines say and called over HTTP."""

import json
import os
import re
import signal
import subprocess
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import pytest

WEB = Path(__file__).parents[2] / "examples/web"
# Each takes a free port, and says which.
SERVERS = {
    "fastapi": "uvicorn fastapi_app:app --port 0",
    "gunicorn": "gunicorn -c gunicorn_conf.py --bind 127.0.0.1:0 --no-control-socket",
    "express": "node express_app.mjs",
}


@pytest.fixture(params=SERVERS)
def app(request, server):
    with subprocess.Popen(
        SERVERS[request.param].split(),
        cwd=WEB,
        env={**os.environ, "REDIS_URL": server.url, "PORT": "0"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        yield process
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def port_of(app):
    for line in app.stdout:
        print(line, end="")
        if found := re.search(r"http://127.0.0.1:(\d+)", line):
            return int(found[1])
    pytest.fail("it did not start")


def test_a_shop_locks_limits_confirms_and_stops_cleanly(app, client, until):
    port = port_of(app)
    # Each of its processes is up once its consumer waits on the server.
    consumers = 2 if app.args[0] == "gunicorn" else 1
    until(lambda: b"blocked_clients:%d\r" % consumers in client.call("INFO", "clients"))

    def call(method, order):
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request(method, f"/orders/{order}")
            response = connection.getresponse()
            return response.status, response.read(), response.headers

    status, first, _ = call("POST", 1)
    assert status == 202
    until(lambda: json.loads(call("GET", 1)[1]) == {"confirmed": 1})
    until(lambda: not client.exists("lock:order:1"))
    assert call("POST", 1)[:2] == (202, first)

    with client.lock("lock:order:2"):
        assert call("POST", 2)[0] == 409
    assert [call("POST", order)[0] for order in (2, 3)] == [202, 202]
    status, _, headers = call("POST", 4)
    assert status == 429
    assert 0 < int(headers["Retry-After"]) <= 720

    until(lambda: client.mget([f"{{shop}}:confirmed:{n}" for n in (1, 2, 3)]) == [b"1"] * 3)
    app.terminate()
    output, _ = app.communicate()
    # Uvicorn ends by raising the signal again.
    assert app.returncode == (-signal.SIGTERM if app.args[0] == "uvicorn" else 0), output
    assert not re.search("error|traceback", output, re.I), output
