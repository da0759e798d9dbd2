import pytest

import deployments
import throwaway


@pytest.fixture
def doctor(data):
    """The worst finding of each check. Latency depends on the machine."""

    def run(*args, status=0):
        findings = data("doctor", *args, status=status)
        assert all(bool(one["fix"]) == (one["level"] != "ok") for one in findings)
        findings.sort(key=lambda one: ["ok", "warn", "fail"].index(one["level"]))
        return {one["check"]: f"{one['level']} {one['found']} {one['fix']}" for one in findings}

    return run


def test_a_bare_server_works_with_warnings_and_keeps_nothing(doctor, command, client, until):
    found = doctor()
    assert {check: text.split()[0] for check, text in found.items() if check != "latency"} == {
        "version": "ok",
        "eviction": "ok",
        "memory": "ok",
        "persistence": "warn",
        "replicas": "warn",
        "permissions": "ok",
    }
    assert "a round trip takes" in found["latency"]
    assert "Fix: CONFIG SET appendonly yes" in command("doctor")
    assert all(client.call("PTTL", key) != -1 for key in client.call("KEYS", "*"))


def test_a_durable_primary_passes_and_its_replica_does_not(doctor, client, server, until):
    client.call("CONFIG", "SET", "appendonly", "yes")
    client.call("CONFIG", "SET", "repl-diskless-sync-delay", "0")
    following = ["--replicaof", "127.0.0.1", str(server.port)]
    with throwaway.server("redis-server", *following) as replica:
        until(lambda: b"state=online" in client.call("INFO", "replication"))
        found = doctor()
        assert found["persistence"].startswith("ok") and found["replicas"].startswith("ok 1 of 1")
        found = doctor("--url", replica.url, "--timeout", "500ms", status=1)
        assert found["replicas"].startswith("fail this is a replica")


def test_eviction_fails_only_where_it_can_happen(doctor, client):
    client.call("CONFIG", "SET", "maxmemory-policy", "volatile-lru")
    assert doctor()["eviction"].startswith("warn")
    client.call("CONFIG", "SET", "maxmemory", "1gb")
    assert doctor(status=1)["eviction"].startswith("fail volatile-lru may delete locks,")


def test_a_full_server_is_named_as_the_cause(doctor, client):
    client.call("CONFIG", "SET", "maxmemory", "1")
    found = doctor(status=1)
    assert found["memory"].startswith("warn") and "free some" in found["permissions"]


@pytest.mark.parametrize(
    ("rule", "status", "check", "wanted"),
    [
        ("-config", 0, "permissions", "ok"),
        ("resetchannels", 0, "permissions", "&shop:redkit:wake:*"),
        ("-info", 0, "settings", "+info"),
        ("-@scripting", 1, "permissions", "Accounts"),
        ("-rpush", 1, "permissions", "Accounts"),
    ],
)
def test_what_an_account_lacks_is_found(doctor, client, server, rule, status, check, wanted):
    client.call("ACL", "SETUSER", "ada", "on", ">pw", "~shop:*", "&*", "+@all", rule)
    url = server.url.replace("//", "//ada:pw@")
    assert wanted in doctor("--url", url, "--namespace", "shop:", status=status)[check]


def test_a_server_that_cannot_be_used_is_a_finding(doctor, server, tmp_path):
    assert "password" in doctor("--url", f"{server.url}?password=x", status=1)["connection"]
    assert "running" in doctor("--url", f"unix://{tmp_path}/none", status=1)["connection"]


def test_every_primary_of_a_cluster_is_seen(data, command):
    with deployments.start("cluster") as cluster:
        unsafe = cluster.primaries[2]
        deployments.call(unsafe, "CONFIG SET maxmemory-policy allkeys-lru")
        deployments.call(unsafe, "CONFIG SET maxmemory 1gb")
        findings = data("doctor", "--url", cluster.url, status=1)
        failed = [(one["check"], one["node"]) for one in findings if one["level"] == "fail"]
        assert failed == [("eviction", f"127.0.0.1:{unsafe.port}")]
        for name in "abc":
            command("queue", "send", name, "x", "--url", cluster.url, "--allow-eviction")
        listed = {queue["queue"] for queue in data("queue", "list", "--url", cluster.url)}
        assert listed >= set("abc")
