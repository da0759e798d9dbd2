import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

RUN = ["lock", "run", "job"]
# Prints the id of a grandchild that outlasts SIGTERM.
STUBBORN = "trap 'echo asked' TERM; (trap '' TERM; exec sleep 100) & echo $!; wait; wait"


def state(process):
    """The letter that `ps` would show, with Z for a process that has gone."""
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def test_the_command_gets_its_arguments_input_and_a_growing_fence(hosted, client):
    script = 'printf "%s|" "$REDKIT_FENCE" "$@"; cat; echo error >&2; exit 7'
    before = client.lock("job").acquire()
    before.release()
    program = [*hosted, *RUN, "--", "sh", "-c", script, "sh", "$HOME a", b"\xff", "--json"]
    done = subprocess.run(program, input=b"input", capture_output=True)
    fence, *rest = done.stdout.split(b"|")
    assert int(fence) > before.fence and rest == [b"$HOME a", b"\xff", b"--json", b"input"]
    assert (done.returncode, done.stderr) == (7, b"error\n")
    assert not client.exists("job")


def test_the_command_inherits_no_signal_that_its_host_ignores_or_blocks(hosted):
    status = subprocess.check_output([*hosted, *RUN, "--", "cat", "/proc/self/status"], text=True)
    masks = [line.split()[1] for line in status.splitlines() if line[:6] in ("SigBlk", "SigIgn")]
    ours = [number for number in range(1, 32) if signal.getsignal(number) == signal.SIG_IGN]
    inherited = sum(1 << number - 1 for number in set(ours) - {signal.SIGPIPE, signal.SIGXFSZ})
    assert [int(mask, 16) & 0x7FFF_FFFF & ~inherited for mask in masks] == [0, 0]


def test_commands_under_one_lock_take_turns(spawn, tmp_path):
    script = 'mkdir "$1/in" && echo $REDKIT_FENCE >>"$1/log" && sleep 0.05 && rmdir "$1/in"'
    runs = [spawn("redkit", *RUN, "--", "sh", "-c", script, "sh", tmp_path) for _ in range(6)]
    assert [run.wait() for run in runs] == [0] * 6
    fences = list(map(int, (tmp_path / "log").read_text().split()))
    assert fences == sorted(set(fences)) and len(fences) == 6


def test_each_failure_has_its_own_status_and_leaves_the_lock_free(command, client, tmp_path):
    with client.lock("job"):
        assert "busy" in command(*RUN, "--wait", "0", "--", "echo", "ran", status=75)
        assert command(*RUN, "--wait", "50ms", "--busy-status", "0", "--", "echo", "ran") == ""
    assert "cannot run" in command(*RUN, "--", tmp_path / "absent", status=127)
    assert "cannot run" in command(*RUN, "--", tmp_path, status=126)
    assert "100ms" in command(*RUN, "--lease", "1ms", "--", "true", status=125)
    command(*RUN, "--url", f"unix://{tmp_path}/none", "--", "true", status=125)
    command(*RUN, "--", "sh", "-c", "kill -KILL $$", status=137)
    assert not client.exists("job")


def test_signals_are_passed_on_and_the_lock_is_kept_until_the_command_ends(hosted, spawn, client):
    names = ["SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2"]
    waits = f"""if True:
        import signal
        numbers = [getattr(signal, name) for name in {names}]
        signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
        print("ready")
        for _ in numbers: print(signal.Signals(signal.sigwait(numbers)).name)
        input()
    """
    # This test may itself have been started with some of them ignored.
    run = spawn("env", "--default-signal", *hosted, *RUN, "--", sys.executable, "-uc", waits)
    assert run.stdout.readline() == "ready\n"
    for name in names:
        run.send_signal(getattr(signal, name))
        assert run.stdout.readline() == f"{name}\n"
    assert client.lock("job").try_acquire() is None
    run.communicate("\n")
    assert run.returncode == 0


def test_under_nohup_a_hangup_does_not_end_the_command(spawn):
    run = spawn("nohup", "redkit", *RUN, "--", "sh", "-c", "echo ready; read line; echo $line")
    run.stdout.readline()
    run.send_signal(signal.SIGHUP)
    assert run.communicate("alive\n")[0] == "alive\n"


def test_a_signal_while_waiting_leaves_the_line_and_runs_nothing(spawn, client, data, until):
    with client.lock("job"):
        run = spawn("redkit", *RUN, "--", "echo", "ran")
        until(lambda: data("lock", "show", "job")[0]["waiters"])
        run.terminate()
        assert (run.communicate()[0], run.returncode) == ("", 143)
    assert not client.exists("job")


def test_a_lost_lock_asks_the_command_to_stop_and_then_kills_all_of_it(spawn, client, until):
    run = spawn("redkit", *RUN, "--lease", "3s", "--grace", "1s", "--", "sh", "-c", STUBBORN)
    grandchild = int(run.stdout.readline())
    client.delete("job")
    assert (run.communicate()[0], run.returncode) == ("asked\n", 124)
    until(lambda: state(grandchild) == "Z")


def test_a_revoked_command_is_gone_before_the_next_holder_starts(spawn, client, command):
    run = spawn("redkit", *RUN, "--lease", "4s", "--", "sh", "-c", "trap '' TERM; echo $$; read x")
    child = int(run.stdout.readline())
    assert "revoked 1 holder" in command("lock", "revoke", "job", "--yes")
    with client.lock("job"):
        assert state(child) == "Z"
    assert run.wait() == 124


def test_the_command_is_stopped_when_the_server_goes_away(spawn, server):
    run = spawn("redkit", *RUN, "--lease", "2s", "--timeout", "1s", "--", "sh", "-c", STUBBORN)
    run.stdout.readline()
    server.process.kill()
    run.communicate()
    assert run.returncode == 124


def test_killing_redkit_kills_the_command(spawn, until):
    run = spawn("redkit", *RUN, "--", "sh", "-c", f"read line; {STUBBORN}")
    print(file=run.stdin, flush=True)
    grandchild = int(run.stdout.readline())
    run.kill()
    until(lambda: state(grandchild) == "Z")


def test_what_the_command_leaves_running_on_purpose_goes_on(command):
    daemon = int(command(*RUN, "--", "sh", "-c", "sleep 100 >/dev/null 2>&1 & echo $!"))
    assert state(daemon) != "Z"
    os.kill(daemon, signal.SIGKILL)


@pytest.fixture
def shell(terminal):
    started = terminal("env", "--default-signal", "PS1=$ ", "bash", "--norc", "+o", "history")
    started.wait_for("$")
    return started


ECHO = ["sh", "-c", 'echo "pid:$$:"; while read line; do echo "got:$line"; done']


def test_the_command_can_use_the_terminal_and_be_suspended_and_interrupted(hosted, shell, client):
    shell.type(shlex.join([*hosted, *RUN, "--", *ECHO]) + "\none\n")
    shell.wait_for("got:one")
    shell.type("\x1a")
    shell.wait_for("Stopped")
    shell.type("fg; echo status:$?\ntwo\n")
    shell.wait_for("got:two")
    shell.type("\x04")
    shell.wait_for("status:0")

    sleeps = shlex.join([*hosted, *RUN, "--", "sh", "-c", "echo nap$((1 + 1)); exec sleep 100"])
    shell.type(f"for i in 1 2; do {sleeps}; done\n")
    shell.wait_for("nap2")
    shell.type("\x03")
    shell.wait_until(lambda: shell.text.rstrip().endswith("^C\n$"))
    assert not client.exists("job")


def test_a_command_that_was_suspended_past_its_lease_never_runs_again(shell, client):
    shell.type(shlex.join(["redkit", *RUN, "--lease", "2s", "--", *ECHO]) + "\none\n")
    shell.wait_for("got:one")
    shell.type("\x1a")
    shell.wait_for("Stopped")
    with client.lock("job"):
        shell.type("fg; echo status:$?\ntwo\n")
        shell.wait_for("status:124")
    assert "got:two" not in shell.text


def test_readers_and_permits_are_shared_up_to_their_bounds(spawn, command, data):
    holds, tries = ["--", "sh", "-c", "echo in; read line"], ["--wait", "0", "--", "true"]
    for _ in range(2):
        spawn("redkit", "lock", "run", "pool", "--permits", "2", *holds).stdout.readline()
    command("lock", "run", "pool", "--permits", "2", *tries, status=75)
    assert "1 of 2" in command("lock", "show", "pool")

    spawn("redkit", *RUN, "--read", *holds).stdout.readline()
    command(*RUN, "--read", *tries)
    command(*RUN, "--write", *tries, status=75)
    assert [lock["kind"] for lock in data("lock", "list")] == ["semaphore", "read-write"]


def test_a_closed_stream_is_not_replaced_by_one_of_our_own_descriptors(hosted):
    show = shlex.join([*hosted, *RUN, "--", "readlink", "/proc/self/fd/0", "/proc/self/fd/2"])
    assert subprocess.check_output(f"{show} <&- 2>&-", shell=True) == b"/dev/null\n" * 2
