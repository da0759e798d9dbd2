"""The `redkit` command, which the native module carries."""

import sys

from . import _native


def main() -> int:
    return _native.command(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
