from collections.abc import Iterator

from .rust import static_parameters
from .table import KEY_LISTS, NOTICE, VALUE_LISTS, Row

# Each kind's type, and what is sent for it.
KINDS = {
    **dict.fromkeys(("key", "value"), ("const Arg&", "{}")),
    **dict.fromkeys((*KEY_LISTS, *VALUE_LISTS), ("const Args&", "{}")),
    **dict.fromkeys(("int", "unix", "unix_millis"), ("std::int64_t", "Arg{{{}}}")),
    **dict.fromkeys(("key_map", "map"), ("const Pairs&", "{}")),
    "bit": ("bool", "Arg{{{} ? 1 : 0}}"),
    "float": ("double", "Arg{{{}}}"),
    "seconds": ("std::chrono::seconds", "Arg{{{}.count()}}"),
    "millis": ("std::chrono::milliseconds", "Arg{{{}.count()}}"),
    "timeout": ("Duration", "Arg{{{}.count() / 1000}}"),
    "scores": ("const Scores&", "detail::ScoresFirst{{{}}}"),
}

TEXT = "std::string"
REPLIES = {
    "any": "Reply",
    "bit": "bool",
    "bool": "bool",
    "float": "double",
    "float?": "std::optional<double>",
    "floats?": "std::vector<std::optional<double>>",
    "int": "std::int64_t",
    "int?": "std::optional<std::int64_t>",
    "ints": "std::vector<std::int64_t>",
    "map": f"std::map<{TEXT}, {TEXT}>",
    "members": f"std::set<{TEXT}>",
    "ok": "void",
    "pair?": f"std::optional<std::pair<{TEXT}, {TEXT}>>",
    "range": f"std::vector<{TEXT}>",
    "scored": f"std::vector<std::pair<{TEXT}, double>>",
    "set": "void",
    "text": TEXT,
    "time": "std::pair<std::int64_t, std::int64_t>",
    "value": TEXT,
    "value?": f"std::optional<{TEXT}>",
    "values": f"std::vector<{TEXT}>",
    "values?": f"std::vector<std::optional<{TEXT}>>",
    "zadd": "std::int64_t",
}


def _method(row: Row) -> str:
    signature, sent = [], [f'Arg{{"{word}"}}' for word in row.words]
    for parameter in static_parameters(row):
        if parameter.kind == "word":
            sent.append(f'Arg{{"{parameter.name}"}}')
        else:
            kind, sending = KINDS[parameter.kind]
            default = f" = {parameter.default}" if parameter.default else ""
            # Only trailing parameters can have defaults.
            last = parameter is row.usual[-1] and parameter.kind != "timeout"
            signature.append(f"{kind} {parameter.name}{default * last}")
            sent.append(sending.format(parameter.name))
    name = {"delete": "del"}.get(row.name, row.name)
    body = f"return run<{REPLIES[row.reply]}>({', '.join(sent)});"
    return f"  decltype(auto) {name}({', '.join(signature)}) const {{ {body} }}"


def methods(rows: list[Row]) -> Iterator[str]:
    yield f"""// {NOTICE}

#pragma once

#include "arguments.hpp"
#include "reply.hpp"

namespace redkit {{

// Typed commands. A Client or a transaction's Reads returns the type that is named. A Pipeline or a
// transaction's Writes gathers the command, and returns itself.
template <class Target>
class Commands {{
  template <class Result, class... Parts>
  decltype(auto) run(const Parts&... parts) const {{
    return static_cast<const Target&>(*this).template command<Result>(detail::Line{{parts...}});
  }}

 public:
  // Any command.
  decltype(auto) call(const Args& command) const {{ return run<Reply>(command); }}
"""
    yield from map(_method, rows)
    yield "};\n\n}  // namespace redkit"
