import json
from collections.abc import Iterator
from itertools import takewhile

from .table import INTEGERS, KEY_LISTS, NOTICE, VALUE_LISTS, Parameter, Row

# Each reply as ioredis gives it. `Text` is a string, or a buffer from a method that ends in Buffer.
REPLIES = {
    **dict.fromkeys(("bit", "bool", "int"), "number"),
    **dict.fromkeys(("float", "text", "value", "ok"), "Text"),
    **dict.fromkeys(("float?", "value?", "set"), "Text | null"),
    **dict.fromkeys(("members", "range", "scored", "time", "values"), "Text[]"),
    **dict.fromkeys(("floats?", "values?"), "(Text | null)[]"),
    "any": "Reply<Text>",
    "int?": "number | null",
    "ints": "number[]",
    "map": "Record<string, Text>",
    "pair?": "[Text, Text] | null",
    "zadd": "number",
}
PAIRED = ("key_map", "fields")


def _leading(row: Row) -> list[Parameter]:
    """The parameters that have a fixed position."""
    open_ended = (*KEY_LISTS, *VALUE_LISTS, *PAIRED, "scores")
    return list(takewhile(lambda p: not p.is_extra and p.kind not in open_ended, row.parameters))


def _check(parameter: Parameter) -> str | None:
    return "integer" if parameter.kind in INTEGERS else {"float": "number"}.get(parameter.kind)


def _overloads(row: Row, name: str, text: str) -> Iterator[str]:
    leading = _leading(row)
    fixed = [f'subcommand: "{word}" | "{word.lower()}"' for word in row.words[1:]]
    fixed += [f"{p.name}: {'Numeric' if _check(p) else 'Argument'}" for p in leading]
    reply = REPLIES[row.reply].replace("Text", text)
    rest = row.parameters[len(leading) :]

    def declared(more: list[str], result: str) -> str:
        return f"  {name}({', '.join(fixed + more)}): Result<Gathers, this, {result}>;"

    if rest and rest[0].kind in PAIRED:
        yield declared(["fields: Fields"], reply)
    if row.counted:
        yield declared([], reply)
        reply = f"{text}[] | null" if row.reply == "value?" else f"Reply<{text}>"
    yield declared(["...rest: (Argument | readonly Argument[])[]"] if rest else [], reply)


def methods(rows: list[Row]) -> Iterator[str]:
    own = {row.words[0].lower(): row for row in rows if not row.static_only}
    yield f"""// {NOTICE}

import type {{ Argument, Fields, Numeric, Reply, Result, Signature }} from "./command.js";

/** Typed commands, as in ioredis. Where they are gathered, they can be chained. */
export interface Commands<Gathers extends boolean> {{"""
    for name, row in own.items():
        yield from _overloads(row, name, "string")
        yield from _overloads(row, f"{name}Buffer", "Buffer")
    yield "}\n\n/** @internal */\nexport const signatures: Record<string, Signature> = {"
    for name, row in own.items():
        signature: dict[str, object] = {}
        start = len(row.words)
        checks = [[n, p.name, _check(p)] for n, p in enumerate(_leading(row), start) if _check(p)]
        if checks:
            signature["numbers"] = checks
        if any(parameter.kind in PAIRED for parameter in row.parameters):
            signature["fieldsAt"] = len(_leading(row))
        if row.reply == "map":
            signature["toObject"] = True
        yield f"  {name}: {json.dumps(signature)},"
    yield "};"
