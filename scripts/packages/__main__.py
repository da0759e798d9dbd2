"""Builds this platform's packages in dist/, and runs an example on a clean install of each."""

import argparse
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import throwaway

from . import build, install
from .shell import ROOT, run

OUT = ROOT / "dist"


def unpacked(archive: Path, folder: Path) -> Path:
    folder = Path(tempfile.mkdtemp(dir=folder))
    shutil.unpack_archive(archive, folder, "zip" if archive.suffix == ".zip" else "gztar")
    [top] = folder.iterdir()
    return top


def crates(folder: Path) -> None:
    core, command = (unpacked(crate, folder) for crate in build.crates(OUT))
    (project := folder / "project").mkdir()
    install.cargo(["--path", core], project)
    # This stands in for the registry, which has no such version yet.
    patch = f"patch.crates-io.redkit.path='{core}'"
    run("cargo", "install", "--path", command, "--root", folder, "--config", patch, cwd=folder)
    install.try_command(folder / "bin/redkit")


def sdist(folder: Path) -> None:
    # Its files are dated long ago, so Cargo would take the checkout's build for theirs.
    ours = [f"--package=redkit{part}" for part in ("", "-cli", "-python")]
    run("cargo", "clean", "--release", *ours)
    install.pip(build.sdist(OUT), folder)


def c_archive(folder: Path) -> None:
    prefix = unpacked(build.c_archive(OUT), folder)
    install.cmake(prefix, folder)
    if not install.WINDOWS:
        install.pkg_config(prefix, folder)


KINDS: dict[str, Callable[[Path], None]] = {
    "wheel": lambda folder: install.pip(build.wheel(OUT), folder),
    "npm": lambda folder: install.npm(["--offline", *build.npm(OUT)], folder),
    "c": c_archive,
    "sdist": sdist,
    "crates": crates,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m packages", description=__doc__)
    parser.add_argument("--only", choices=KINDS, action="append")
    parser.add_argument(
        "--url", help="a scratch server for the examples; by default one is started"
    )
    options = parser.parse_args()

    throwaway.clean_up_on_sigterm()
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    # Only compiled dependencies are shared: the checkout must not supply what a package lacks.
    os.environ.pop("PYTHONPATH", None)
    os.environ.setdefault("CARGO_TARGET_DIR", str(ROOT / "target"))
    with ExitStack() as stack:
        os.environ["REDIS_URL"] = options.url or stack.enter_context(throwaway.server()).url
        for kind in options.only or KINDS:
            with tempfile.TemporaryDirectory() as folder:
                KINDS[kind](Path(folder))
            print(f"{kind}: built, installed and run", flush=True)
    for package in sorted(OUT.iterdir()):
        print(f"{package.stat().st_size / 1e6:5.1f} MB  {package.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
