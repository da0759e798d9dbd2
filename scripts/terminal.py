"""A program on an emulated terminal, for the command's tests and its picture."""

import os
import pty
import select
import subprocess
import termios
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import pyte


class Terminal:
    def __init__(
        self, command: Sequence[str], env: Mapping[str, str], columns: int = 120, rows: int = 24
    ) -> None:
        self.screen = pyte.Screen(columns, rows)
        self.received = b""
        self._stream = pyte.ByteStream(self.screen)
        self.descriptor, theirs = pty.openpty()
        self.resize(columns, rows)
        self.process = subprocess.Popen(
            command,
            env={**env, "TERM": "xterm-256color", "NO_COLOR": ""},
            preexec_fn=lambda: os.login_tty(theirs),
        )
        os.close(theirs)

    def resize(self, columns: int, rows: int) -> None:
        self.screen.resize(rows, columns)
        termios.tcsetwinsize(self.descriptor, (rows, columns))

    def type(self, keys: str) -> None:
        os.write(self.descriptor, keys.encode())

    def read(self) -> None:
        """Takes output until there is a pause in it."""
        # Linux fails the read once the program has gone.
        with suppress(OSError):
            while select.select([self.descriptor], [], [], 0.02)[0]:
                if not (output := os.read(self.descriptor, 1 << 16)):
                    return
                self.received += output
                self._stream.feed(output)

    @property
    def text(self) -> str:
        return "\n".join(line.rstrip() for line in self.screen.display)

    def wait_until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + 30
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError(f"the screen still shows:\n{self.text}")
            self.read()

    def wait_for(self, text: str) -> None:
        self.wait_until(lambda: text in self.text)

    def wait(self) -> int:
        self.wait_until(lambda: self.process.poll() is not None)
        self.read()
        return self.process.wait()

    def close(self) -> None:
        os.close(self.descriptor)
        self.process.kill()
        self.process.wait()
