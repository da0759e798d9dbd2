"""Times redkit beside its peers on throw-away Redis servers, and prints a Markdown table.

`make bench` builds redkit and runs this. The peers are pinned in bench/*/ and installed apart
from the project's own dependencies. They run with events, results and finished jobs switched
off where they allow it; redkit runs with its defaults.

A figure is the median of a few rounds, and ± is half their range. The exit status is 1 if a
build, a driver or a driver's check failed; a missed target only shows in the table.

To add a row, write its case as one function in the driver and list it in rows.py.
"""

import argparse
import os
import random
import subprocess
import sys
from itertools import groupby

import throwaway
import wide
from drivers import driver
from measure import deployed, measure, server_program
from rows import ROWS, Row
from table import HEAD, Line


def choose_rows() -> tuple[list[Row], int]:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("filters", nargs="*", help="parts of row names, such as python/consume")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--wide", type=int, metavar="N", help="N rows drawn from wide.py instead")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="for --wide")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    every = wide.every_row(arguments.seed) if arguments.wide else ROWS
    for part in arguments.filters:
        if not any(part in row.name for row in every):
            parser.error(f"no row matches {part!r}; rows: {' '.join(row.name for row in every)}")
    rows = [row for row in every if any(part in row.name for part in arguments.filters or [""])]
    if arguments.wide:
        print(f"{min(arguments.wide, len(rows))} of {len(rows)} rows, with seed {arguments.seed}.")
        rows = wide.draw(rows, arguments.wide, arguments.seed)
    return rows, arguments.rounds


def main() -> int:
    rows, rounds = choose_rows()
    throwaway.clean_up_on_sigterm()
    # Build first, so that compiler output does not land in the middle of the table.
    for row in rows:
        for entrant in row.work.entrants:
            driver(entrant.language)

    banner = subprocess.check_output([server_program(), "--version"], text=True)
    print(f"Redis {banner.split('v=')[1].split()[0]}, {os.cpu_count()} cores, median of {rounds}.")
    print(f"Bodies are 100 bytes unless a row says otherwise.\n\n{HEAD}", flush=True)
    failed = False
    for kind, alike in groupby(rows, lambda row: row.work.deployment):
        with deployed(kind) as servers:
            for row in alike:
                line = Line(row, measure(servers, row.work, rounds))
                failed |= not line.is_whole
                print(line, flush=True)
    return int(failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
