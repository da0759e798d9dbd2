"""Each way of installing gives a working program outside the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"

pytestmark = pytest.mark.timeout(600)


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the checkout as it stands, committed or not."""
    copy = tmp_path_factory.mktemp("redkit")
    for name in run("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "Snapshot"]):
        run("git", *command, cwd=copy)
    return copy


@pytest.fixture(autouse=True)
def outside(monkeypatch, server):
    monkeypatch.setenv("REDIS_URL", server.url)
    # One build folder for them all, so that the dependencies are compiled once.
    monkeypatch.setenv("CARGO_TARGET_DIR", str(ROOT / "target"))
    for name in ("PYTHONPATH", "PYO3_PYTHON"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize("source", ["git", "wheel"])
def test_pip(repository, tmp_path, source):
    if source == "wheel":
        run("maturin", "build", "--release", "--out", tmp_path, cwd=ROOT)
    package = next(tmp_path.glob("*.whl"), f"git+{repository.as_uri()}")
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    run("env/bin/pip", "install", package, cwd=tmp_path)
    assert "got" in run("env/bin/python", EXAMPLES / "python/quickstart.py", cwd=tmp_path)
    assert {path.name for path in tmp_path.glob("env/lib/*/*/redkit/*")} > {
        "py.typed",
        "_native.pyi",
    }


TYPED = """
    import { connect } from "redkit";
    const client = await connect();
    const name: string | null = await client.get("name");
    await client.pipeline().hset("h", { name: name ?? "" }).incr("n").execute();
    client.queue<{ to: string }>("q").consume((message) => message.data.to.length);
    // @ts-expect-error: the queue's type is checked
    await client.queue<{ to: string }>("q").send(7);
"""


@pytest.mark.parametrize("source", ["git", "tarball"])
def test_npm(repository, tmp_path, source):
    if source == "tarball":
        run("npm", "pack", "--pack-destination", tmp_path, cwd=ROOT)
    (tmp_path / "package.json").write_text("{}")
    package = next(tmp_path.glob("*.tgz"), f"git+{repository.as_uri()}")
    run("npm", "install", "--no-audit", "--no-fund", package, cwd=tmp_path)
    assert "got" in run(
        "node", shutil.copy(EXAMPLES / "node/quickstart.mjs", tmp_path), cwd=tmp_path
    )
    assert run("node", "-p", "typeof require('redkit').connect", cwd=tmp_path) == "function\n"

    (tmp_path / "typed.mts").write_text(TYPED)
    types = ["--types", "node", "--typeRoots", ROOT / "node_modules/@types"]
    run("tsc", "--noEmit", "--strict", "--module", "nodenext", *types, "typed.mts", cwd=tmp_path)


def test_cargo(repository, tmp_path):
    run("cargo", "init", "--name", "redkit-installed", "--vcs", "none", cwd=tmp_path)
    run("cargo", "add", "redkit", "--git", repository.as_uri(), cwd=tmp_path)
    run("cargo", "add", "tokio", "--features", "macros,rt-multi-thread", cwd=tmp_path)
    shutil.copy(EXAMPLES / "rust/quickstart.rs", tmp_path / "src/main.rs")
    assert "got" in run("cargo", "run", cwd=tmp_path)


PROJECT = """
    cmake_minimum_required(VERSION 3.16)
    project(app CXX)
    find_package(redkit 0.1 REQUIRED)
    add_executable(app quickstart.cpp)
    target_link_libraries(app redkit::redkit)
"""


def test_cmake(repository, tmp_path):
    run("cmake", "-S", repository / "bindings-c", "-B", "library", cwd=tmp_path)
    run("cmake", "--build", "library", cwd=tmp_path)
    run("cmake", "--install", "library", "--prefix", tmp_path / "prefix", cwd=tmp_path)
    shutil.copy(EXAMPLES / "cpp/quickstart.cpp", tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    run(
        "cmake",
        "-S",
        ".",
        "-B",
        "build",
        f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'}",
        cwd=tmp_path,
    )
    run("cmake", "--build", "build", cwd=tmp_path)
    assert "got" in run("build/app", cwd=tmp_path)
