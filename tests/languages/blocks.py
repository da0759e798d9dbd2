"""The code blocks of the README and the docs, and the programs that run them."""

import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build/docs"
PREFIX = ROOT / "build/prefix"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-Wno-unused-variable"]
LIBRARY = [f"-I{PREFIX}/include", f"{PREFIX}/lib/libredkit.a", "-pthread", "-ldl", "-lm"]

Command = list[str | Path]


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    code: str

    def __str__(self) -> str:
        return f"{self.page}:{self.line}"

    @property
    def name(self) -> str:
        return re.sub(r"\W", "_", str(self)).lower()

    def claims(self, verb: str) -> list[str]:
        """What its comments say that it `prints`, or `logs`."""
        return re.findall(rf"(?:#|//) {verb} (.+)", self.code)


BLOCKS = [
    Block(page.relative_to(ROOT).as_posix(), token.map[0] + 1, token.info, token.content)
    for page in PAGES
    for token in MarkdownIt().parse(page.read_text(encoding="utf-8"))
    if token.type == "fence" and token.map
]


def blocks_in(language: str) -> list[Block]:
    return [block for block in BLOCKS if block.language == language]


def preamble(language: str) -> str:
    """The lines that the docs tell their reader to start with."""
    return next(block.code for block in blocks_in(language) if block.page == "docs/clients.md")


def save(name: str, source: str) -> Path:
    BUILD.mkdir(parents=True, exist_ok=True)
    (BUILD / name).write_text(source, encoding="utf-8")
    return BUILD / name


def python() -> Callable[[Block], Command]:
    def command(block: Block) -> Command:
        if re.search(r"^(async )?def test_", block.code, re.M):
            path = save(f"{block.name}.py", block.code)
            # As in a user's project, with none of this one's fixtures and settings.
            return [sys.executable, "-m", "pytest", "-c", save("pytest.ini", ""), path]
        whole = re.search(r"^import redkit$", block.code, re.M)
        source = ("" if whole else preamble("python")) + block.code
        return [sys.executable, "-W", "error", save(f"{block.name}.py", source)]

    return command


def js() -> Callable[[Block], Command]:
    def command(block: Block) -> Command:
        whole = re.search(r"^(const|await using) client\b|^import .*\bconnect\b", block.code, re.M)
        return ["node", save(f"{block.name}.mjs", ("" if whole else preamble("js")) + block.code)]

    return command


def c() -> Callable[[Block], Command]:
    def command(block: Block) -> Command:
        source, program = save(f"{block.name}.c", block.code), BUILD / block.name
        subprocess.run(["cc", "-std=c11", *WARNINGS, source, *LIBRARY, "-o", program], check=True)
        return [program]

    return command


def cpp() -> Callable[[Block], Command]:
    """One program, which runs the block that its argument names."""
    include = re.compile(r"^#include.*", re.M)
    includes, modules, cases = ["#include <string_view>"], [], []
    for block in blocks_in("cpp"):
        code = f'#line {block.line + 1} "{block.page}"\n{block.code}'
        if "int main()" not in code:
            start = "" if block.code == preamble("cpp") else preamble("cpp")
            code = f"int main() {{\n{start}{{\n{code}}}}}"
        includes += include.findall(code)
        code = include.sub("", code).replace("int main()", "void run()")
        modules.append(f"namespace {block.name} {{\n{code}\n}}")
        cases.append(f'if (name == "{block.name}") return {block.name}::run(), 0;')
    main = [
        "int main(int, char** argv) {",
        "std::string_view name = argv[1];",
        *cases,
        "return 2;}",
    ]
    source = save("blocks.cpp", "\n".join([*includes, *modules, *main]))
    program = BUILD / "blocks"
    subprocess.run(["c++", "-std=c++17", *WARNINGS, source, *LIBRARY, "-o", program], check=True)
    return lambda block: [program, block.name]


def rust() -> Callable[[Block], Command]:
    """One program, which runs the block that its argument names."""
    modules, cases = [], []
    for block in blocks_in("rust"):
        code = block.code
        if "fn main()" not in code:
            head = "#[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>>"
            code = f"{head} {{\n{preamble('rust')}{{\n{code}}} Ok(()) }}"
        run = "pub fn run() -> std::process::ExitCode { std::process::Termination::report(main()) }"
        modules.append(f"mod {block.name} {{\n{code}\n{run}\n}}")
        cases.append(f'Some("{block.name}") => {block.name}::run(),')
    main = ["fn main() -> std::process::ExitCode { match std::env::args().nth(1).as_deref() {"]
    save("blocks.rs", "\n".join([*modules, *main, *cases, "_ => 2.into() } }"]))
    # The examples' build has compiled its dependencies. Only the blocks go unoptimised.
    target = ["--release", "--package", "redkit-examples", "--features=docs", "--example", "docs"]
    cargo = ["cargo", "rustc", "--locked", *target, "--", "-Copt-level=0", "-Dwarnings"]
    subprocess.run(cargo, cwd=ROOT, check=True)
    return lambda block: [ROOT / "target/release/examples/docs", block.name]


LANGUAGES = {language.__name__: language for language in (python, js, c, cpp, rust)}
