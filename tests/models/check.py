"""Checks each model exhaustively with spin, and then that it fails without each of its safeguards.

Usage: check.py [MODEL or SAFEGUARD ...]
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent

# The first size of each is the one at which safeguards are left out.
SIZES = {
    "lock": [
        "CONTENDERS=2 FAULTS=2 LEASE=3 LIVENESS=2 TIMEOUT=2",
        "CONTENDERS=3 FAULTS=1 LEASE=2 LIVENESS=2 TIMEOUT=1",
    ],
    "queue": [
        "CONSUMERS=1 EXCHANGES=3 FAULTS=1 SLOW_RECOVERY=1 LEASE=1 TIMEOUT=2",
        "CONSUMERS=1 EXCHANGES=2 FAULTS=2 SLOW_RECOVERY=1 LEASE=1 TIMEOUT=2",
        "CONSUMERS=2 EXCHANGES=2 FAULTS=1 SLOW_RECOVERY=0 LEASE=1 TIMEOUT=2",
    ],
}
SAFEGUARD = re.compile(r"^#define (\w+) \d+ +/\* (\w+):", re.MULTILINE)
BUILD = ["cc", "-w", "-DSAFETY", "-DNOREDUCE", "-DMEMLIM=4096", "-o", "pan", "pan.c"]


def search(model: str, settings: str, optimise: bool) -> str:
    """Returns spin's report."""
    with tempfile.TemporaryDirectory() as folder:

        def run(*command: str) -> str:
            done = subprocess.run(command, cwd=folder, text=True, capture_output=True)
            if done.returncode != 0:
                sys.exit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
            return done.stdout

        for source in HERE.glob("*.pml"):
            shutil.copy(source, folder)
        run("spin", *(f"-D{setting}" for setting in settings.split()), "-a", f"{model}.pml")
        run(*BUILD, "-O1" if optimise else "-O0")
        return run("./pan", "-m100000", "-w25")


def holds(model: str, size: str) -> bool:
    report = search(model, size, optimise=True)
    states = re.search(r"(\S+) states, stored", report)
    # A search that was cut short also reports no errors.
    if not states or "errors: 0" not in report or re.search("not completed|too small", report):
        print(f"FAILED  {model}, {size}\n{report}")
        return False
    print(f"ok      {model}, {size}: {float(states[1]):,.0f} states")
    return True


def is_missed(model: str, safeguard: str, promise: str) -> bool:
    settings = f"{SIZES[model][0]} WITHOUT={safeguard} PROMISE={promise}"
    broken = re.search(
        rf"assertion violated .*\({promise}!={promise}\)", search(model, settings, False)
    )
    verdict = "ok      {} without {} breaks {}" if broken else "FAILED  {} without {} keeps {}"
    print(verdict.format(model, safeguard, promise))
    return bool(broken)


def main(chosen: set[str]) -> None:
    if not shutil.which("spin"):
        sys.exit("spin, the model checker, must be on the PATH: `apt-get install spin`")
    results = []
    for model, sizes in SIZES.items():
        whole = not chosen or model in chosen
        results += [holds(model, size) for size in sizes if whole]
        for safeguard, promise in SAFEGUARD.findall((HERE / f"{model}.pml").read_text()):
            if whole or safeguard in chosen:
                results.append(is_missed(model, safeguard, promise))
    if not results:
        sys.exit(f"no model or safeguard is named {', '.join(chosen)}")
    sys.exit(not all(results))


if __name__ == "__main__":
    main(set(sys.argv[1:]))
