"""Forks, signals, crashes and exit, in real processes."""

import signal
import subprocess
import sys
import time

import pytest


def finished(process):
    output, _ = process.communicate(timeout=30)
    assert process.returncode == 0
    return output.split()


def test_a_forked_child_works_and_leaves_the_parents_lock_and_messages_alone(python):
    program = """
        queue = client.queue("q", lease=1)
        queue.send_many(["parent", "child"])
        message = queue.receive()
        with client.lock("x", lease=1) as guard:
            if child := os.fork():
                for n in range(1, 300):
                    assert client.call("INCR", "parent") == n
                assert os.waitpid(child, 0)[1] == 0
                time.sleep(1.5)
                message.ack()
                print(guard.held, client.call("EXISTS", "x"))
            else:
                for n in range(1, 300):
                    assert client.call("INCR", "child") == n
                own = queue.receive()
                own.ack()
                with client.lock("y", lease=1):
                    time.sleep(1.5)
                    print(guard.held, client.lock("x").try_acquire(), own.data)
        """
    assert finished(python(program)) == ["False", "None", "child", "True", "1"]


@pytest.mark.parametrize(
    "wait",
    [
        'client.lock("x").acquire()',
        'client.queue("q").receive()',
        'client.call("BLPOP", "list", 0)',
        'client.queue("full", max_length=1).send_many([1, 2], wait=99)',
    ],
)
def test_ctrl_c_interrupts_any_wait_and_leaves_nothing_behind(client, python, until, wait):
    with client.lock("x"):
        process = python(f"""
            print("waiting")
            try:
                {wait}
            except KeyboardInterrupt:
                print("interrupted")
            input()
            """)
        process.stdout.readline()
        time.sleep(0.3)
        started = time.monotonic()
        process.send_signal(signal.SIGINT)
        assert process.stdout.readline() == "interrupted\n"
        assert time.monotonic() - started < 1
    client.lock("x").acquire(wait=1).release()
    until(lambda: b"cmd=blpop" not in client.call("CLIENT", "LIST"))


WORKERS = {
    "blocking": """
        handle = lambda message: (print("started"), time.sleep(0.5), print("finished"))
        workers = [client.queue(name).consume(handle) for name in ("q", "idle")]
        for worker in workers:
            worker.wait()
        """,
    "asyncio": """
        async def handle(message):
            print("started"), await asyncio.sleep(0.5), print("finished")
        async def main():
            await redkit.asyncio.Client().queue("q").consume(handle).wait()
        asyncio.run(main())
        """,
}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("style", WORKERS)
def test_a_signal_stops_workers_cleanly(client, python, style, number):
    client.queue("q").send_many(range(3))
    process = python(WORKERS[style])
    process.stdout.readline()
    time.sleep(0.2)
    process.send_signal(number)
    assert finished(process) == ["finished"]
    stats = client.queue("q").stats()
    assert (stats.ready, stats.active) == (2, 0)


def test_exit_with_work_in_flight_neither_crashes_nor_hangs(client, python):
    queue = client.queue("q")
    queue.send_many(range(200_000))
    program = """
        import threading
        def churn():
            while True:
                with client.lock("x", lease=1):
                    client.call("INCR", "n")
        threading.Thread(target=churn, daemon=True).start()
        handle = lambda message: time.sleep(99 * (message.data == 50))
        client.queue("q").consume(handle, concurrency=4)
        time.sleep(0.1)
        """
    for _ in range(3):
        finished(python(program))
        assert queue.stats().active == 0


def test_a_lone_thread_releases_its_locks_at_exit(client, python):
    finished(python('guard = client.lock("x").acquire()'))
    assert client.call("EXISTS", "x") == 0


def test_a_paused_holder_knows_that_it_has_lost_the_lock(client, python):
    process = python("""
        guard = client.lock("x", lease=0.5).acquire()
        print(guard.fence), input(), print(guard.held)
        """)
    fence = int(process.stdout.readline())
    process.send_signal(signal.SIGSTOP)
    with client.lock("x") as guard:
        assert guard.fence > fence
        process.stdin.write("\n")
        process.stdin.flush()
        process.send_signal(signal.SIGCONT)
        assert finished(process) == ["False"]


def test_a_message_that_kills_its_process_ends_dead_and_harms_no_other(client, python):
    queue = client.queue("q")
    queue.send_many(range(2000))
    program = """
        def handle(message):
            if message.data == 1500:
                os.kill(os.getpid(), 9)
            client.call("HSET", "attempts", message.data, message.attempt)
        client.queue("q", lease=1, max_attempts=2).consume(handle).wait()
        """
    process = python(program)
    while (stats := queue.stats()).ready or stats.active:
        process = process if process.poll() is None else python(program)
        time.sleep(0.02)
    assert [(letter.data, letter.attempts) for letter in queue.dead_letters()] == [(1500, 2)]
    assert client.call("HVALS", "attempts") == [b"1"] * 1999


SKEW = """
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int clock_gettime(clockid_t clock, struct timespec *now) {
  int result = syscall(SYS_clock_gettime, clock, now);
  if (clock == CLOCK_REALTIME) now->tv_sec += atoi(getenv("SKEW"));
  return result;
}
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the clock is skewed with LD_PRELOAD")
@pytest.mark.parametrize("skew", [-3600, 3600])
def test_a_client_clock_that_is_wrong_by_an_hour_has_no_effect(python, tmp_path, skew):
    shim = tmp_path / "skew.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-o", shim, "-"], input=SKEW.encode(), check=True
    )
    program = """
        print(round((time.time() - int(client.call("TIME")[0])) / 3600))
        with client.lock("x", lease=1):
            queue = client.queue("q", lease=1)
            queue.send("x", delay=1.5)
            print(queue.receive(wait=0))
            queue.receive(wait=10).ack()
        """
    process = python(program, LD_PRELOAD=str(shim), SKEW=str(skew))
    assert finished(process) == [str(skew // 3600), "None"]


def test_a_standard_error_that_takes_no_more_does_not_stop_a_worker(client, python, until):
    queue = client.queue("q")
    queue.send_many(range(3))
    python("""
        _, full = os.pipe()
        os.set_blocking(full, False)
        os.write(full, bytes(1 << 20))
        os.dup2(full, 2)
        client.queue("q").consume(lambda message: message.dead_letter("logged")).wait()
        """)
    until(lambda: queue.stats().dead == 3)
