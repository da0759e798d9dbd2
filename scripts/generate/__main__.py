"""Writes each language's typed commands, or with --check fails if they are out of date."""

import sys

from . import cpp, node, python, rust
from .table import ROOT, rows

FILES = {
    "core/src/command/table.rs": rust.facts,
    "core/src/command/typed.rs": rust.methods,
    "bindings-python/redkit/_commands.py": python.methods,
    "bindings-python/redkit/_commands.pyi": python.stubs,
    "bindings-node/lib/commands.ts": node.methods,
    "bindings-c/include/redkit/commands.hpp": cpp.methods,
}

for name, generate in FILES.items():
    text = "\n".join(generate(rows())) + "\n"
    if "--check" not in sys.argv:
        (ROOT / name).write_text(text)
    elif (ROOT / name).read_text() != text:
        sys.exit(f"{name} is out of date: run `make generate`")
