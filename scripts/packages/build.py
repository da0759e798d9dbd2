"""Each function makes one kind of package in `out`."""

import json
import platform
import shutil
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .shell import ROOT, run

VERSION: str = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
# Those of the release workflow, as bindings-node/lib/load.ts spells them.
PLATFORMS = [
    *(f"linux-{cpu}-{libc}" for cpu in ("x64", "arm64") for libc in ("gnu", "musl")),
    *("darwin-x64", "darwin-arm64", "win32-x64"),
]
ADDON = Path("bindings-node/dist/redkit.node")


def this_platform() -> str:
    name = run("node", "-p", "process.platform + '-' + process.arch").strip()
    if name.startswith("linux"):
        name += "-gnu" if platform.libc_ver()[0] == "glibc" else "-musl"
    return name


@contextmanager
def staging(name: str) -> Iterator[Path]:
    """A folder that holds the licences."""
    with tempfile.TemporaryDirectory() as parent:
        (folder := Path(parent, name)).mkdir()
        for licence in ROOT.glob("LICENSE-*"):
            shutil.copy(licence, folder)
        yield folder


def wheel(out: Path) -> Path:
    run("maturin", "build", "--release", "--locked", "--out", out)
    [built] = out.glob("redkit-*-abi3-*.whl")
    return built


def sdist(out: Path) -> Path:
    run("maturin", "sdist", "--out", out)
    return out / f"redkit-{VERSION}.tar.gz"


def pack(folder: Path, manifest: dict[str, object], out: Path) -> Path:
    (folder / "package.json").write_text(json.dumps(manifest, indent=2) + "\n")
    return out / run("npm", "pack", "--silent", "--pack-destination", out, cwd=folder).strip()


def npm(out: Path) -> list[Path]:
    """The package `redkit`, which has no binary and no install script, and this platform's."""
    run("node", "bindings-node/build.mjs")
    manifest = json.loads((ROOT / "package.json").read_text())
    if manifest["version"] != VERSION:
        raise RuntimeError(f"package.json must have the version of Cargo.toml, {VERSION}")

    with staging("common") as folder:
        without_addon = shutil.ignore_patterns(ADDON.name)
        shutil.copytree(ROOT / ADDON.parent, folder / ADDON.parent, ignore=without_addon)
        shutil.copy(ROOT / "README.md", folder)
        del manifest["scripts"], manifest["devDependencies"]
        manifest["optionalDependencies"] = {f"@redkit/{name}": VERSION for name in PLATFORMS}
        common = pack(folder, manifest, out)

    with staging("binary") as folder:
        shutil.copy(ROOT / ADDON, folder)
        system, cpu, *libc = (name := this_platform()).split("-")
        binary = {key: manifest[key] for key in ("version", "license", "engines")}
        binary |= {"name": f"@redkit/{name}", "description": f"redkit's binary for {name}"}
        binary |= {"main": ADDON.name, "os": [system], "cpu": [cpu]}
        if libc:
            binary["libc"] = ["glibc"] if libc == ["gnu"] else libc
        return [common, pack(folder, binary, out)]


def crates(out: Path) -> list[Path]:
    """Cargo builds each from its archive, as a check."""
    names = ["redkit", "redkit-cli"]
    run("cargo", "package", "--locked", "--allow-dirty", *(f"--package={name}" for name in names))
    target = json.loads(run("cargo", "metadata", "--no-deps", "--format-version=1"))
    folder = Path(target["target_directory"], "package")
    return [Path(shutil.copy(folder / f"{name}-{VERSION}.crate", out)) for name in names]


def c_archive(out: Path) -> Path:
    name, build = f"redkit-c-{VERSION}-{this_platform()}", ROOT / "build/c-archive"
    with staging(name) as folder:
        run("cmake", "-S", "bindings-c", "-B", build, "-DCMAKE_INSTALL_LIBDIR=lib")
        run("cmake", "--build", build, "--config", "Release")
        run("cmake", "--install", build, "--config", "Release", "--prefix", folder)
        kind = "zip" if sys.platform == "win32" else "gztar"
        return Path(shutil.make_archive(str(out / name), kind, folder.parent, name))
