"""Reads core/commands.txt, whose first lines describe its form."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NOTICE = "Generated from core/commands.txt; `make generate` rewrites it."

KEY_LISTS = ("keys", "key_list", "key_or_keys", "key_map")
VALUE_LISTS = ("values", "value_list", "value_or_values")
INTEGERS = ("int", "bit", "seconds", "millis", "unix", "unix_millis")


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: str
    """`word` for one that is always sent as it stands."""
    default: str | None = None
    word: str | None = None
    """Not None if it is sent only when given."""

    @property
    def is_extra(self) -> bool:
        return self.word is not None or self.kind == "cast"


@dataclass(frozen=True)
class Row:
    words: list[str]
    name: str
    static_only: bool
    access: list[str]
    parameters: list[Parameter]
    reply: str
    counted: bool
    """The reply becomes a list when a count is given."""

    @property
    def usual(self) -> list[Parameter]:
        """What is sent when no extra is given."""
        return [parameter for parameter in self.parameters if not parameter.is_extra]


def _parameter(text: str) -> Parameter:
    found = re.fullmatch(r"(\w+):(\w+)(?:=(.+))?(?:\?(\w*))?", text)
    return Parameter(*found.groups()) if found else Parameter(text, "word")


def _row(line: str) -> Row:
    head, access, parameters, reply = (cell.strip() for cell in line.split("|"))
    words, _, name = head.partition(" as ")
    return Row(
        words=words.split(),
        name=name.removeprefix("!") or words.lower().replace(" ", "_"),
        static_only=name.startswith("!"),
        access=access.split(),
        parameters=[_parameter(text) for text in parameters.split()],
        reply=reply.removesuffix("~"),
        counted=reply.endswith("~"),
    )


def rows() -> list[Row]:
    lines = (ROOT / "core/commands.txt").read_text().splitlines()
    return [_row(line) for line in lines if line and not line.startswith("#")]
