import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run(program: str | Path, *args: str | Path, cwd: Path = ROOT) -> str:
    """Returns the program's output. On Windows, `which` is what adds `.exe` or `.cmd`."""
    folder = program.parent if isinstance(program, Path) else None
    found = shutil.which(Path(program).name, path=folder) or program
    done = subprocess.run([found, *args], cwd=cwd, stdout=subprocess.PIPE, encoding="utf-8")
    if done.returncode:
        raise RuntimeError(f"{program} {' '.join(map(str, args))} failed:\n{done.stdout}")
    return done.stdout
