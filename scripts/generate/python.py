from collections.abc import Iterator

from .table import NOTICE, Parameter, Row

MANY = "Argument | Iterable[Argument]"

# Each kind's parameters, with `{}` for the name, and what is sent for it.
KINDS = {
    **dict.fromkeys(("key", "value"), ("{}: Argument", "{}")),
    **dict.fromkeys(("keys", "values"), ("*{}: Argument", "*{}")),
    **dict.fromkeys(
        ("key_list", "value_list"), (f"{{}}: {MANY}, *args: Argument", "*a.many({}), *args")
    ),
    **dict.fromkeys(("key_or_keys", "value_or_values"), (f"{{}}: {MANY}", "*a.many({})")),
    **{kind: (f"{{}}: {hint}", f'a.{kind}("{{0}}", {{0}})') for kind, hint in [
        ("seconds", "int | timedelta"),
        ("millis", "int | timedelta"),
        ("unix", "int | datetime"),
        ("unix_millis", "int | datetime"),
    ]},
    "int": ("{}: int", 'a.integer("{0}", {0})'),
    "bit": ("{}: int", "1 if {} else 0"),
    "float": ("{}: float", 'a.number("{0}", {0})'),
    "timeout": ("{}: float", 'a.number("{0}", {0} or 0)'),
    "key_map": ("{}: Mapping[Any, Argument]", "*a.pairs({})"),
    "scores": ("{}: Mapping[Any, float]", "*a.scores({})"),
    "fields": (
        "key: Argument | None = None, value: Argument | None = None, "
        "mapping: Mapping[Any, Argument] | None = None, items: Iterable[Argument] | None = None",
        "*a.fields(key, value, mapping, items)",
    ),
    "flag": ("{}: bool = False", ""),
    "cast": ("{}: Callable[[Any], Any] = float", ""),
}  # fmt: skip

# Each reply's type, and what shapes it. Strings are `Any`, as `decode_responses` decides them.
REPLIES = {
    "any": ("Any", "None"),
    "bit": ("int", "None"),
    "bool": ("bool", "bool"),
    "float": ("float", "float"),
    "float?": ("float | None", "r.optional_float"),
    "floats?": ("list[float | None]", "r.optional_floats"),
    "int": ("int", "None"),
    "int?": ("int | None", "None"),
    "ints": ("list[int]", "None"),
    "map": ("dict[Any, Any]", "r.mapping"),
    "members": ("builtins.set[Any]", "builtins.set"),
    "ok": ("bool", "bool"),
    "pair?": ("tuple[Any, Any] | None", "r.optional_tuple"),
    "range": ("list[Any]", "r.scored_as(score_cast_func) if withscores else None"),
    "scored": ("list[tuple[Any, float]]", "r.scored_as(float)"),
    "set": ("Any", "None if get else r.true_or_none"),
    "text": ("str", "r.text"),
    "time": ("tuple[int, int]", "r.integers"),
    "value": ("Any", "None"),
    "value?": ("Any", "None"),
    "values": ("list[Any]", "None"),
    "values?": ("list[Any]", "None"),
    "zadd": ("Any", "r.optional_float if incr else None"),
}

# In redis-py these take an amount, as INCRBY and DECRBY do.
ALIASES = {"incr": "incrby", "decr": "decrby"}


def _own(rows: list[Row]) -> list[tuple[str, Row]]:
    by_name = {row.name: row for row in rows if not row.static_only}
    return [(name, by_name[ALIASES.get(name, name)]) for name in by_name]


def _signature(row: Row) -> str:
    def declared(parameter: Parameter) -> str:
        text = KINDS[parameter.kind][0].format(parameter.name)
        if parameter.word is not None and parameter.kind != "flag":
            return f"{text} | None = None"
        return f"{text} = {parameter.default}" if parameter.default else text

    return ", ".join(["self", *sorted(map(declared, row.parameters), key=lambda text: "=" in text)])


def _sent(parameter: Parameter) -> str:
    name, word = parameter.name, f'"{parameter.word}", ' * bool(parameter.word)
    if parameter.kind == "flag":
        return f"*(({word}) if {name} else ())"
    value = KINDS[parameter.kind][1].format(name)
    return value if parameter.word is None else f"*(() if {name} is None else ({word}{value},))"


HEAD = f"""# {NOTICE}

import builtins
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta"""


def methods(rows: list[Row]) -> Iterator[str]:
    yield f"""{HEAD}
from typing import Any

from . import _arguments as a
from . import _replies as r
from ._types import Argument


class Commands:
    _command: Callable[[tuple[Argument, ...], r.Shape], Any]"""
    for name, row in _own(rows):
        sent = [f'"{word}"' for word in row.words]
        sent += [_sent(parameter) for parameter in row.parameters if parameter.kind != "cast"]
        yield f"\n    def {name}({_signature(row)}) -> Any:"
        yield f"        return self._command(({', '.join(sent)},), {REPLIES[row.reply][1]})"
    yield "\n\nAwaitedCommands = GatheredCommands = Commands"


def stubs(rows: list[Row]) -> Iterator[str]:
    yield f"{HEAD}\nfrom typing import Any, Self\n\nfrom ._types import Argument"
    for title in ("Commands", "AwaitedCommands", "GatheredCommands"):
        yield f"\nclass {title}:"
        for name, row in _own(rows):
            result = "Any" if row.counted else REPLIES[row.reply][0]
            start = "async def" if title == "AwaitedCommands" else "def"
            result = "Self" if title == "GatheredCommands" else result
            yield f"    {start} {name}({_signature(row)}) -> {result}: ..."
