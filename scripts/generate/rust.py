from collections.abc import Iterator

from .table import KEY_LISTS, NOTICE, VALUE_LISTS, Parameter, Row

MANY = "impl IntoIterator<Item = impl Arg>"
PAIRS = "impl IntoIterator<Item = (impl Arg, impl Arg)>"

# Each kind's type, and the call that adds it to a command.
KINDS = {
    **dict.fromkeys(("key", "value"), ("impl Arg", ".value({})")),
    **dict.fromkeys((*KEY_LISTS, *VALUE_LISTS), (MANY, ".values({})")),
    **dict.fromkeys(("int", "unix", "unix_millis"), ("i64", ".int({})")),
    **dict.fromkeys(("key_map", "map"), (PAIRS, ".pairs({})")),
    "bit": ("bool", ".int(u8::from({}))"),
    "float": ("f64", ".value({})"),
    "seconds": ("Duration", ".whole({}, Duration::from_secs(1))"),
    "millis": ("Duration", ".whole({}, Duration::from_millis(1))"),
    "timeout": ("Duration", ".value({}.as_secs_f64())"),
    "scores": (
        "impl IntoIterator<Item = (impl Arg, f64)>",
        ".pairs({}.into_iter().map(|(member, score)| (score, member)))",
    ),
}

REPLIES = {
    "any": "Reply",
    "bit": "bool",
    "bool": "bool",
    "float": "f64",
    "float?": "Option<f64>",
    "floats?": "Vec<Option<f64>>",
    "int": "i64",
    "int?": "Option<i64>",
    "ints": "Vec<i64>",
    "map": "HashMap<Value, Value>",
    "members": "HashSet<Value>",
    "ok": "()",
    "pair?": "Option<(Value, Value)>",
    "range": "Vec<Value>",
    "scored": "Vec<(Value, f64)>",
    "set": "()",
    "text": "String",
    "time": "(i64, i64)",
    "value": "Value",
    "value?": "Option<Value>",
    "values": "Vec<Value>",
    "values?": "Vec<Option<Value>>",
    "zadd": "i64",
}


def static_parameters(row: Row) -> list[Parameter]:
    """What Rust and C++ send. One field is the usual case of HSET."""
    field = [Parameter("key", "value"), Parameter("value", "value")]
    return [one for given in row.usual for one in (field if given.kind == "fields" else [given])]


def _method(row: Row) -> Iterator[str]:
    name = {"type": "key_type"}.get(row.name, row.name)
    signature, command = "self", f'Command::new("{row.words[0]}")'
    for word in row.words[1:]:
        command += f'.arg("{word}")'
    for parameter in static_parameters(row):
        if parameter.kind == "word":
            command += f'.arg("{parameter.name}")'
        else:
            kind, adding = KINDS[parameter.kind]
            own = {"where": "side"}.get(parameter.name, parameter.name)
            signature += f", {own}: {kind}"
            command += adding.format(own)
    yield f"    /// `{' '.join(row.words + [p.name for p in static_parameters(row)])}`"
    yield f"    fn {name}({signature}) -> Self::Output<{REPLIES[row.reply]}> {{"
    yield f"        self.command({command})"
    yield "    }"


def methods(rows: list[Row]) -> Iterator[str]:
    yield f"""// {NOTICE}

use std::collections::{{HashMap, HashSet}};
use std::time::Duration;

use super::{{Arg, FromReply, Value}};
use crate::{{Command, Reply}};

/// Typed commands. On a client or a transaction's reads they are futures. On a pipeline or a
/// transaction's writes they are gathered, and can be chained.
pub trait Commands: Sized {{
    /// What a command whose reply is a `T` returns here.
    type Output<T: FromReply>;

    /// Any command, with its reply read as a `T`.
    fn command<T: FromReply>(self, command: Command) -> Self::Output<T>;"""
    for row in rows:
        yield ""
        yield from _method(row)
    yield "}"


def facts(rows: list[Row]) -> Iterator[str]:
    yield f"// {NOTICE}\n\nuse super::keys::Facts;\n"
    yield "pub(super) fn facts(name: &str) -> Option<Facts> {"
    yield "    let (writes, holds, first, count, step, trailing) = match name {"
    for row in rows:
        if row.static_only or row.access == ["?"]:
            continue
        kinds = [parameter.kind for parameter in row.usual]
        places = [n for n, kind in enumerate(kinds, 1) if kind == "key" or kind in KEY_LISTS]
        open_ended = any(kind in KEY_LISTS for kind in kinds)
        cells = (
            str(row.access[0] == "writes").lower(),
            f'Some("{row.access[1]}")' if row.access[1:] else "None",
            places[0] if places else 1,
            "None" if open_ended else f"Some({len(places)})",
            2 if "key_map" in kinds else 1,
            len(kinds) - places[-1] if open_ended else 0,
        )
        yield f'        "{row.words[0]}" => ({", ".join(map(str, cells))}),'
    yield "        _ => return None,\n    };"
    yield "    Some(Facts { writes, holds, first, count, step, trailing })\n}"
