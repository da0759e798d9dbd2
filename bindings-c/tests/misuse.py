"""Writes a C program that calls every function of redkit.h: well, with each argument bad in turn,
and with all of them null. It reads the header, so a new function or handle needs no change here.

Usage: misuse.py HEADER OUTPUT
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

# What a call must return, if it returns a code. See misuse.h.
ACCEPTED, REFUSED, EITHER = "ACCEPTED", "REFUSED", "EITHER"

# Parameters, by name: strings that need not be UTF-8, and pointers that may be null.
BYTES = {"pattern", "user", "password", "key", "value", "data", "reason"}
OPTIONAL = {"cancel", "ids", "filter", "context"}
# Strings whose null data has a meaning.
NULLABLE = {"url", "pattern"}
# Parameters that are read only beside a certain other argument.
NEEDS = {"delay": {"outcome": "REDKIT_RETRY"}, "reason": {"outcome": "REDKIT_FAIL"}}

GOOD_BY_NAME = {
    ("redkit_str", "url"): "(redkit_str){0}",
    ("redkit_str", "id"): 'STR("01ARZ3NDEKTSV4RRFFQ69G5FAV")',
    ("redkit_str", "after"): 'STR("")',
    ("redkit_args", "head"): 'ARGS(STR("SCAN"))',
    ("size_t", "count"): "1",
    ("size_t", "cost"): "1",
    ("bool*", "answers"): "(bool[2]){0}",
}
GOOD_OPTIONS = {
    "redkit_semaphore_new": 'OPTION(.name = "permits", .number = 2)',
    "redkit_bloom_new": 'OPTION(.name = "capacity", .number = 10)',
    "redkit_limiter_new": 'OPTION(.name = "limit", .number = 10)',
}
GOOD = {
    "redkit_wake": "ignore",
    "redkit_listener": "overhear",
    "void*": "&calls",
    "redkit_args": 'ARGS(STR("GET"), STR("key"))',
    "double": "1000",
    "const double*": "&(double){1000}",
    "const redkit_cancel*": "soon",
    "const redkit_outgoing*": "&hello",
}
BAD_OPTIONS = [
    "(redkit_options){NULL, 1}",
    "OPTION(.name = NULL)",
    'OPTION(.name = "\\xFF")',
    'OPTION(.name = "group", .value_type = REDKIT_TEXT, .texts = NULL, .text_count = 1)',
    'OPTION(.name = "group", .value_type = REDKIT_TEXT, .texts = &NOT_UTF8, .text_count = 1)',
]
BAD = {
    "redkit_str": ["NO_DATA"],
    "redkit_args": ["(redkit_args){NULL, 1}", 'ARGS(STR("GET"), NO_DATA)'],
    "redkit_options": BAD_OPTIONS,
    "double": ["NAN"],
    "const double*": ["&(double){NAN}", "&(double){-1}"],
    "const redkit_outgoing*": [
        "&(redkit_outgoing){.data = NO_DATA}",
        "&(redkit_outgoing){.data = NOT_UTF8, .kind = REDKIT_KIND_TEXT}",
        "&(redkit_outgoing){.data = NOT_UTF8, .kind = REDKIT_KIND_JSON}",
        "&(redkit_outgoing){.kind = 99}",
        *(f"&(redkit_outgoing){{.options = {options}}}" for options in BAD_OPTIONS),
    ],
}
ODD = {
    "redkit_str": ["(redkit_str){0}", 'STR("\\0")'],
    "redkit_args": ["(redkit_args){0}", "ARGS(NOT_UTF8)", "ARGS((redkit_str){0})"],
    "size_t": ["SIZE_MAX"],
    "uint32_t": ["UINT32_MAX"],
    "uint64_t": ["UINT64_MAX"],
}
# So that there is something to receive.
AFTER_MAKING = {"redkit_queue": "redkit_queue_send(the_redkit_queue, &hello, 1, NULL, NULL);"}


@dataclass(frozen=True)
class Function:
    name: str
    result: str
    parameters: list[tuple[str, str]]


def bare(kind: str) -> str:
    return re.sub(r"\b(struct|enum) | (?=\*)", "", " ".join(kind.split()))


def functions_of(header: str) -> list[Function]:
    code = re.sub("//.*", "", header)
    found = [
        Function(
            name,
            bare(result),
            [(bare(kind), it) for kind, it in re.findall(r"([^,]+[ *])(\w+)", listed)],
        )
        for result, name, listed in re.findall(
            r"^(\w[\w *]+?)(redkit_\w+)\((.*?)\);", code, re.M | re.S
        )
    ]
    missed = set(re.findall(r"(redkit_\w+)\(", code)) - {function.name for function in found}
    assert found and not missed, f"these declarations were not understood: {missed}"
    return [function for function in found if function.name != "redkit_test_panic"]


class Case:
    """One call, with handles of its own."""

    def __init__(self, functions: list[Function], handles: list[str], number: int) -> None:
        self.functions, self.handles, self.number = functions, handles, number
        self.lines: list[str] = []
        self.ending: list[str] = []
        self.made: list[str] = []

    def handle(self, kind: str) -> str:
        """Makes it with the first function that gives one."""
        name = f"the_{kind}"
        if kind not in self.made:
            maker = next(
                function
                for function in self.functions
                if function.result == f"{kind}*" or f"{kind}**" in dict(function.parameters)
            )
            given = {it: f"&{name}" for wanted, it in maker.parameters if wanted == f"{kind}**"}
            call = self.call(maker, {**given, "cancel": "NULL", "wait": "NULL"})
            self.lines += [f"{kind} *{name} = NULL;", f"{call};" if given else f"{name} = {call};"]
            self.lines += [f'made({name}, "{maker.name}");', AFTER_MAKING.get(kind, "")]
            self.made.append(kind)
        return name

    def good(self, function: Function, kind: str, name: str) -> str:
        target = kind.removeprefix("const ").rstrip("*")
        if name == "options" and function.name in GOOD_OPTIONS:
            return GOOD_OPTIONS[function.name]
        if known := GOOD_BY_NAME.get((kind, name)) or GOOD.get(kind):
            return known
        if kind == "redkit_str":
            return f'STR("{function.name}-{self.number}")'
        if kind.endswith("**"):
            self.lines.append(f"{target} *{name} = NULL;")
            self.ending.append(f"{target}_free({name});")
            return f"&{name}"
        if target in self.handles:
            return self.handle(target)
        return f"&({target}){{0}}" if kind.endswith("*") else f"({kind}){{0}}"

    def call(self, function: Function, given: dict[str, str]) -> str:
        arguments = (
            given.get(it) or self.good(function, kind, it) for kind, it in function.parameters
        )
        return f"{function.name}({', '.join(arguments)})"

    def write(self, function: Function, given: dict[str, str], expected: str) -> str:
        call = self.call(function, given)
        if function.result == "redkit_code":
            call = f"expect({expected}, {call})"
        elif function.result.removesuffix("*") in self.handles:
            call = f"{function.result.removesuffix('*')}_free({call})"
        kept = [kind for kind in reversed(self.made) if function.name != f"{kind}_free"]
        label = f"{function.name} with {given}".replace("\\", "\\\\").replace('"', '\\"')
        body = [f'begin("{label}");', *self.lines, "cancel_soon();", f"{call};", *self.ending]
        body += [f"{kind}_free(the_{kind});" for kind in kept]
        return f"static void case_{self.number}(void) {{\n  " + "\n  ".join(body) + "\n}\n"


def trials(function: Function) -> list[tuple[dict[str, str], str]]:
    """Which arguments to replace, and what that must lead to."""
    nulls = {it: "NULL" for kind, it in function.parameters if kind.endswith(("*", "wake"))}
    found = [({}, ACCEPTED), (nulls, REFUSED if nulls else EITHER)]
    for kind, name in function.parameters:
        values = [(value, EITHER if name in NULLABLE else REFUSED) for value in BAD.get(kind, [])]
        values += [(value, EITHER) for value in ODD.get(kind, []) if name != "count"]
        if kind == "redkit_str":
            values.append(("NOT_UTF8", EITHER if name in BYTES else REFUSED))
        elif name in nulls and name != "cancel":
            values.append(("NULL", ACCEPTED if name in OPTIONAL or "double" in kind else REFUSED))
        found += [({name: value, **NEEDS.get(name, {})}, expected) for value, expected in values]
    return found


def program(header: str) -> str:
    functions, handles = functions_of(header), re.findall(r"typedef struct (\w+) \1;", header)
    every = [(function, *trial) for function in functions for trial in trials(function)]
    cases = [Case(functions, handles, number).write(*trial) for number, trial in enumerate(every)]
    calls = "".join(f"  case_{number}();\n" for number in range(len(cases)))
    main = f"int main(void) {{\n{calls}  return finish({len(functions)});\n}}\n"
    return "\n".join(['#include "misuse.h"\n', *cases, main])


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(program(Path(sys.argv[1]).read_text()))
