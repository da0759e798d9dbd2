"""Each way of installing gives a working program outside the checkout."""

import shutil
import subprocess

import pytest

from packages import build, install
from packages.shell import ROOT, run

pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the checkout as it stands, committed or not."""
    copy = tmp_path_factory.mktemp("redkit")
    for name in run("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    # Each install compiles these again, and optimising them would be most of its time.
    with (copy / ".cargo/config.toml").open("a") as config:
        for part in ("", "-cli", "-python", "-node", "-c"):
            print(f"[profile.release.package.redkit{part}]\nopt-level = 0", file=config)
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


def test_pip_installs_a_wheel(tmp_path):
    install.pip(build.wheel(tmp_path), tmp_path / "env")


def test_npm_installs_a_prebuilt_binary_and_says_when_it_is_missing(tmp_path):
    install.npm(["--offline", *build.npm(tmp_path)], tmp_path)

    shutil.rmtree(tmp_path / "node_modules/@redkit")
    failed = subprocess.run(["node", "-r", "redkit"], cwd=tmp_path, input=b"", capture_output=True)
    assert b"redkit cannot load its binary from @redkit/" in failed.stderr


def test_npm_installs_a_tarball_of_the_checkout(tmp_path):
    run("npm", "pack", "--pack-destination", tmp_path)
    install.npm([*tmp_path.glob("*.tgz")], tmp_path)


def test_pip_installs_from_git(repository, tmp_path):
    install.pip(f"git+{repository.as_uri()}", tmp_path)


def test_npm_installs_from_git(repository, tmp_path):
    install.npm([f"git+{repository.as_uri()}"], tmp_path)


def test_cargo_adds_from_git(repository, tmp_path):
    install.cargo(["--git", repository.as_uri()], tmp_path)


def test_cmake_installs_a_static_and_a_shared_library(repository, tmp_path):
    run("cmake", "-S", repository / "bindings-c", "-B", "library", cwd=tmp_path)
    run("cmake", "--build", "library", cwd=tmp_path)
    run("cmake", "--install", "library", "--prefix", tmp_path / "prefix", cwd=tmp_path)
    install.cmake(tmp_path / "prefix", tmp_path)
