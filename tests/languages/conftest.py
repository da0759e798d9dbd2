import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def c_tests():
    """Builds the C and C++ test programs, and gives their folder."""
    build, prefix = ROOT / "build/c-tests", f"-DCMAKE_PREFIX_PATH={ROOT / 'build/prefix'}"
    subprocess.run(["cmake", "-S", ROOT / "bindings-c/tests", "-B", build, prefix], check=True)
    subprocess.run(["cmake", "--build", build, "--parallel", str(os.cpu_count())], check=True)
    return build
