"""Runs the core's operations for whichever event loop is running."""

import asyncio
import contextlib
import socket
import threading
import weakref
from collections.abc import Callable, Coroutine
from typing import TypeVar

from .. import _native

T = TypeVar("T")


class _Bridge:
    """Holds no reference to its loop, so that both can be collected."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        key = id(loop)
        self.loop = weakref.ref(loop, lambda _: _bridges.pop(key))
        self.inbox = _native.Inbox()
        self.waiting: dict[int, asyncio.Future[None]] = {}
        self.drain_due = False
        try:
            loop.add_reader(self.inbox.fileno(), self.drain, True)
        except NotImplementedError:
            bell = socket.fromfd(self.inbox.fileno(), socket.AF_INET, socket.SOCK_STREAM)
            threading.Thread(target=_relay, args=(bell, self.loop), daemon=True).start()

    def drain(self, rung: bool) -> None:
        calls, self.drain_due = self.inbox.drain(rung)
        waiting = self.waiting
        for call in calls:
            if not (finished := waiting[call]).done():
                finished.set_result(None)
        if self.drain_due:
            asyncio.get_running_loop().call_soon(self.drain, False)


# By each loop's id, as a WeakKeyDictionary would cost a tenth of a call.
_bridges: dict[int, _Bridge] = {}
_background: set[asyncio.Task[None]] = set()


def _relay(bell: socket.socket, loop: weakref.ref[asyncio.AbstractEventLoop]) -> None:
    """Listens for a loop that cannot watch a socket, as the default one on Windows cannot."""
    # It ends with the inbox, or with the RuntimeError of a loop that has closed.
    with bell, contextlib.suppress(OSError, RuntimeError):
        bell.setblocking(True)
        while bell.recv(64) and (alive := loop()):
            alive.call_soon_threadsafe(_bridges[id(alive)].drain, False)
            del alive


async def run(op: "_native.Op[T]", shape: Callable[[T], T] | None = None) -> T:
    loop = asyncio.get_running_loop()
    bridge = _bridges.get(id(loop)) or _bridges.setdefault(id(loop), _Bridge(loop))
    call = bridge.inbox.submit(op)
    if not bridge.drain_due:
        bridge.drain_due = True
        loop.call_soon(bridge.drain, False)
    finished = bridge.waiting[call] = asyncio.Future(loop=loop)
    try:
        await finished
    except BaseException:
        # The result stays in the inbox until it is taken, so this undoes even one that has come.
        bridge.inbox.cancel(call)
        raise
    finally:
        del bridge.waiting[call]
    result: T = bridge.inbox.take(call)
    return result if shape is None else shape(result)


def spawn(work: Coroutine[object, object, None]) -> asyncio.Task[None]:
    """Starts a task and keeps it alive, which the loop does not."""
    task = asyncio.create_task(work)
    _background.add(task)
    task.add_done_callback(_background.discard)
    return task
