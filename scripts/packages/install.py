"""Each function installs a package in an empty `folder`, and runs an example on `REDIS_URL`."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from .shell import ROOT, run

EXAMPLES = ROOT / "examples"
WINDOWS = sys.platform == "win32"

TYPED = """
    import { connect } from "redkit";
    const client = await connect();
    const name: string | null = await client.get("name");
    await client.pipeline().hset("h", { name: name ?? "" }).incr("n").execute();
    client.queue<{ to: string }>("q").consume((message) => message.data.to.length);
    // @ts-expect-error: the queue's type is checked
    await client.queue<{ to: string }>("q").send(7);
"""

PROJECT = """
    cmake_minimum_required(VERSION 3.16)
    project(app CXX)
    find_package(redkit 0.1 REQUIRED)
    foreach(library redkit shared)
      add_executable(with_${library} quickstart.cpp)
      target_link_libraries(with_${library} redkit::${library})
    endforeach()
    set_target_properties(with_redkit with_shared PROPERTIES RUNTIME_OUTPUT_DIRECTORY "$<1:bin>")
"""


def expect(wanted: str, output: str) -> None:
    if wanted not in output:
        raise RuntimeError(f"expected {wanted!r} in {output!r}")


def try_command(redkit: Path) -> None:
    show_fence = "import os; print('fence', int(os.environ['REDKIT_FENCE']))"
    # Through a file, as npm's wrapper on Windows would let a shell read the arguments.
    (script := redkit.parent / "show_fence.py").write_text(show_fence)
    expect("fence", run(redkit, "lock", "run", "installed", "--", sys.executable, script))


def pip(package: str | Path, folder: Path) -> None:
    run(Path(sys.executable), "-m", "venv", folder)
    programs = folder / ("Scripts" if WINDOWS else "bin")
    run(programs / "pip", "install", "--no-cache-dir", package, cwd=folder)
    expect("got", run(programs / "python", EXAMPLES / "python/quickstart.py", cwd=folder))
    installed = run(programs / "pip", "show", "--files", "redkit", cwd=folder)
    expect("py.typed", installed)
    expect("_native.pyi", installed)
    try_command(programs / "redkit")


def npm(arguments: list[str | Path], folder: Path) -> None:
    (folder / "package.json").write_text("{}")
    run("npm", "install", "--no-audit", "--no-fund", *arguments, cwd=folder)
    expect("got", run("node", shutil.copy(EXAMPLES / "node/quickstart.mjs", folder), cwd=folder))
    expect("function", run("node", "-p", "typeof require('redkit').connect", cwd=folder))
    try_command(folder / "node_modules/.bin/redkit")

    (folder / "typed.mts").write_text(TYPED)
    options = ["--noEmit", "--strict", "--module", "nodenext", "--types", "node", "--typeRoots"]
    tsc, types = ROOT / "node_modules/.bin/tsc", ROOT / "node_modules/@types"
    run(tsc, *options, types, "typed.mts", cwd=folder)


def cargo(source: list[str | Path], folder: Path) -> None:
    """`source` is how `cargo add` finds the crate."""
    run("cargo", "init", "--name", "redkit-installed", "--vcs", "none", cwd=folder)
    run("cargo", "add", "redkit", *source, cwd=folder)
    run("cargo", "add", "tokio", "--features", "macros,rt-multi-thread", cwd=folder)
    shutil.copy(EXAMPLES / "rust/quickstart.rs", folder / "src/main.rs")
    expect("got", run("cargo", "run", cwd=folder))


def cmake(prefix: Path, folder: Path) -> None:
    shutil.copy(EXAMPLES / "cpp/quickstart.cpp", folder)
    (folder / "CMakeLists.txt").write_text(PROJECT)
    run("cmake", "-S", ".", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=folder)
    run("cmake", "--build", "build", "--parallel", "2", cwd=folder)
    for library in prefix.glob("bin/*.dll"):
        shutil.copy(library, folder / "build/bin")
    for program in ("with_redkit", "with_shared"):
        expect("got", run(folder / "build/bin" / program))


def pkg_config(prefix: Path, folder: Path) -> None:
    compiler, program = os.environ.get("CXX", "c++"), folder / "app"
    # Only the shared library is given a path to be found by when it runs.
    for name, path in {"redkit": [], "redkit-shared": [f"-Wl,-rpath,{prefix / 'lib'}"]}.items():
        found = run("pkg-config", "--cflags", "--libs", prefix / f"lib/pkgconfig/{name}.pc")
        source = EXAMPLES / "cpp/quickstart.cpp"
        run(compiler, "-std=c++17", source, "-o", program, *shlex.split(found), *path)
        expect("got", run(program))
