"""The `redkit` command, which the native module carries."""

import os
import sys

from . import _native


def main() -> int:
    # If a standard stream is closed, a socket would take its number. Rust and Node do this too.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(spare)
    return _native.command(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
