"""Fuzzes each target with libFuzzer for a bounded time, on stable Rust.

The corpus, and any input that fails, stay in target/fuzz/TARGET.
"""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

import throwaway

ROOT = Path(__file__).parents[2]
WORK = ROOT / "target/fuzz"
COVERAGE = ["level=4", "inline-8bit-counters", "pc-table", "trace-compares"]
FLAGS = [
    *["-Copt-level=2", "-Cpasses=sancov-module"],
    *(f"-Cllvm-args=-sanitizer-coverage-{option}" for option in COVERAGE),
]
LIMITS = ["-max_len=1024", "-timeout=20", "-rss_limit_mb=2048"]
NOISE = re.compile(r"#|\tNEW_FUNC|INFO|WARNING: Failed to find")


def build() -> Path:
    # With a target named, the flags are not applied to build scripts. This profile checks overflow.
    host = subprocess.check_output(["rustc", "--print", "host-tuple"], text=True).strip()
    options = ["--package", "redkit-fuzz", "--features", "engine", "--target", host]
    environment = {
        **os.environ,
        "RUSTFLAGS": " ".join(FLAGS),
        "CARGO_TARGET_DIR": str(WORK / "build"),
    }
    subprocess.run(["cargo", "build", "--locked", *options], cwd=ROOT, env=environment, check=True)
    return WORK / "build" / host / "debug/redkit-fuzz"


def fuzz(program: Path, target: str, seeds: list[str], options: list[str]) -> bool:
    corpus = WORK / target / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(bytes.fromhex(seed))
    with throwaway.server() as server:
        done = subprocess.run(
            [program, *LIMITS, f"-artifact_prefix={corpus.parent}/", *options],
            cwd=corpus.parent,
            env={**os.environ, "REDKIT_FUZZ": target, "REDKIT_FUZZ_SOCKET": str(server.socket)},
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )
    if done.returncode != 0:
        report = [line for line in done.stderr.splitlines() if not NOISE.match(line)]
        print(f"FAILED  {target}", *report[-40:], sep="\n")
    elif summary := re.search(r"#(\d+)\s+DONE +cov: (\d+)", done.stderr):
        print(
            f"ok      {target}: {int(summary[1]):,} inputs, {int(summary[2]):,} edges", flush=True
        )
    return done.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help="default: all")
    parser.add_argument("--seconds", type=int, default=60, help="for each target")
    parser.add_argument("--replay", type=Path, help="run this one input instead")
    arguments = parser.parse_args()
    if arguments.seconds < 1:
        parser.error("--seconds must be at least 1")
    program = build()
    listed = subprocess.check_output([program], text=True, stderr=subprocess.DEVNULL).splitlines()
    seeds = {name: rest for name, *rest in map(str.split, listed)}
    if not set(arguments.targets) <= set(seeds):
        parser.error(f"the targets are {', '.join(seeds)}")
    search = [f"-max_total_time={arguments.seconds}", "corpus"]
    options = [str(arguments.replay.resolve())] if arguments.replay else search
    results = [fuzz(program, name, seeds[name], options) for name in arguments.targets or seeds]
    sys.exit(not all(results))


if __name__ == "__main__":
    throwaway.clean_up_on_sigterm()
    main()
