import os
import socket


def test_list_and_show_name_the_holder_and_those_waiting(command, data, client, spawn, until):
    with client.lock("quiet"), client.lock("stuck", holder="nightly report"):
        waiter = spawn("redkit", "lock", "run", "stuck", "--", "/bin/true", "secret")
        [party] = until(lambda: data("lock", "show", "stuck")[0]["waiters"])
        assert (party["label"], party["process"]) == ("true", waiter.pid)

        stuck, quiet = data("lock", "list")
        assert (stuck["lock"], stuck["kind"], quiet["lock"]) == ("stuck", "mutex", "quiet")
        assert 0 < stuck["holders"][0]["expires_in_seconds"] <= 30
        who = f"nightly report on {socket.gethostname()} pid {os.getpid()}"
        assert command("lock", "list").splitlines()[1].endswith(who)
        _, holds, waits = command("lock", "show", "stuck").splitlines()
        assert holds.startswith("holds") and holds.endswith(who) and waits.startswith("waits")
    assert waiter.wait() == 0
    assert data("lock", "list") == []
    assert "is free" in command("lock", "show", "stuck")


def test_revoke_asks_first_and_the_holder_then_loses_the_lock(command, terminal, client, until):
    guard = client.lock("stuck", lease=3, holder="report").acquire()
    assert "--yes" in command("lock", "revoke", "stuck", status=1)
    assert "revoked" not in command("lock", "show", "stuck")

    asked = terminal("redkit", "lock", "revoke", "stuck")
    asked.wait_for('take "stuck" from report')
    asked.type("y\n")
    assert asked.wait() == 0
    until(lambda: not guard.held)
    assert "nobody holds" in command("lock", "revoke", "other", "--yes", status=1)


def test_a_holder_that_is_not_redkit_is_shown_and_cannot_be_revoked(command, client):
    client.call("SET", "legacy", "token", "PX", 60_000)
    assert "other than redkit" in command("lock", "show", "legacy")
    assert "cannot" in command("lock", "revoke", "legacy", "--yes", status=1)
    assert client.get("legacy") == b"token"


def test_revoke_spares_a_holder_that_came_while_it_was_asking(terminal, client):
    with client.lock("stuck"):
        asked = terminal("redkit", "lock", "revoke", "stuck")
        asked.wait_for("Go on?")
    with client.lock("stuck"):
        asked.type("y\n")
        assert asked.wait() == 1 and "has a new holder" in asked.text
