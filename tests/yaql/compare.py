"""Compares Settle with Python on random calls of every function and operator in Python's library."""

import argparse
import json
import random
import signal
import sys
import warnings
from collections import Counter
from collections.abc import Set as AbstractSet
from typing import Any

import reference
from probe import Probe
from yaql.language import specs, utils, yaqltypes

SEEDS = [
    *["null", "true", "false", "0", "1", "2", "3", "(-1)", "(-4)", "7", "0.0", "2.5", "(-1.5)"],
    *["''", "a", "' '", "'a b  c '", "'a,b,,é'", "'12'", "abcabc"],
    *["'(a)|b'", "`\\w+`", "'b*'", "`<\\1>`", "regex('(b)|c')", "regex('a*')", "regex(`(\\w)\\b`)"],
    *["[]", "[1]", "[3, 1, 2, 1]", "[b, a]", "[[a, 1], [b, 2]]", "[null, 1.5, a]"],
    *["[{a => 1}, {a => 2}]", "{}", "{a => 1, b => [1]}", "{b => [2, 1], c => {a => 1}}"],
    *["set(1, 2)", "set(2, 3)", "range(4)", "[2, 1, 3].orderBy($ mod 2)"],
]
LAMBDAS = [
    *["$", "$ > 1", "$ = a", "$ + 1", "[$, 1]", "$1 + $2", "$1 < $2"],
    *["$.a", "$[0]", "str($)", "$.len()", "$.value"],
]
ATOMS = ["a", "a", "b", "é", ".", "[ab]", "[^a]", r"\w", r"\W", r"\d", r"\s", r"[\d ]"]
ANCHORS = ["^", "$", r"\b", r"\B", r"\A", r"\Z"]
GROUPS = ["", "", "", "?:", "?:", "?i:", "?m:", "?s:"]
LOOKS = ["?=", "?!", "?<=", "?<!"]
COUNTS = ["", "", "", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{1,2}", "{,2}?"]
ENDLESS = {"cycle", "repeat", "sequence", "generate", "generateMany"}
# What docs/yaql.md lists as refused, and what gives items in an arbitrary order.
LEFT_OUT = {
    *["datetime", "timespan", "now", "localtz", "utctz", "isDatetime", "isTimespan"],
    *["random", "characters"],
}
# The differences that docs/yaql.md lists, by a part of Settle's message.
LISTED = ["larger than the limit of", "cannot be made a string", "is not supported"]


def library() -> list[Any]:
    functions = []
    context = reference.CONTEXT
    while context:
        for name, overloads in context._functions.items():
            plain = name[0].isalpha() or name.startswith(("#operator_", "*", "#indexer"))
            if plain and name not in LEFT_OUT and not name.endswith((".", "->")):
                functions += overloads
        context = context.parent
    wanted = [f for f in functions if not f.payload.__module__.endswith(("date_time", "yaqlized"))]
    return sorted(wanted, key=lambda function: (function.name, function.payload.__name__))


def is_unordered(value: Any, kind: type) -> bool:
    """Python's sets of small integers are in ascending order."""
    small = (
        (type(item) is int and 0 <= item < 8 for item in value)
        if issubclass(type(value), kind)
        else ()
    )
    return not all(small)


class Generator:
    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.functions = library()
        self.engine = reference.ENGINE.copy({"yaql.convertOutputData": False})
        self.seeds = [(text, self.raw(text)) for text in SEEDS]
        self.made = self.seeds[:]

    def raw(self, expression: str) -> object:
        return self.engine(expression).evaluate(
            {"data": {}}, reference.CONTEXT.create_child_context()
        )

    def keep(self, expression: str) -> None:
        """Makes an expression an argument of later ones."""
        value = self.raw(expression)
        if len(expression) < 100 and not is_unordered(value, frozenset):
            self.made.append((f"({expression})", value))

    def is_accidental(self, expression: str, found: str) -> bool:
        """Whether the difference is one of Python's accidents that docs/yaql.md lists."""
        try:
            value = self.raw(expression)
            if expression.startswith("sequence("):
                return isinstance(self.raw(f"{expression}.first()"), bool)
            if is_unordered(value, AbstractSet) and found.startswith("["):
                return bool(set(json.loads(found)) == value)
            json.dumps(value, default=list)
        except Exception as error:  # noqa: BLE001 - they are told apart by their text.
            return "unhashable type" in str(error) or (found == "false" and "unpack" in str(error))
        return False

    def argument(self, kind: Any) -> str:
        pool = self.rng.choice([self.seeds, self.made])
        python_type = getattr(kind, "python_type", None)
        if isinstance(kind, yaqltypes.MappingRule) or python_type is utils.MappingRule:
            return f"{self.rng.choice(SEEDS)} => {self.rng.choice(pool)[0]}"
        if isinstance(kind, yaqltypes.Lambda):
            return self.rng.choice(LAMBDAS * 8 + SEEDS)
        fitting = (
            text
            for text, value in self.rng.choices(pool, k=99)
            if kind.check(value, None, self.engine)
        )
        return next(fitting, "null") if self.rng.random() < 0.95 else self.rng.choice(pool)[0]

    def pattern(self, depth: int) -> str:
        pick, parts = self.rng.choice, []
        for _ in range(self.rng.randint(1, 3)):
            if depth and self.rng.random() < 0.4:
                options = "|".join(self.pattern(depth - 1) for _ in range(pick([1, 1, 2])))
                start = pick(GROUPS + LOOKS)
                parts.append(f"({start}{options}){'' if start in LOOKS else pick(COUNTS)}")
            else:
                parts.append(
                    pick(ANCHORS) if self.rng.random() < 0.1 else pick(ATOMS) + pick(COUNTS)
                )
        return "".join(parts)

    def search(self) -> str:
        text = "".join(self.rng.choices(["a", "a", "b", "B", "é", "1", " ", "\\n"], k=6))
        flags = ", ".join(self.rng.choices(["false", "true"], [3, 1], k=3))
        return f"regex(`{self.pattern(2)}`, {flags}).searchAll('{text}', [$1, $2])"

    def expression(self) -> str:
        if self.rng.random() < 0.2:
            return self.search()
        function = self.rng.choice(self.functions).strip_hidden_parameters()
        arguments, skipped = [], False
        positional = [(key, p) for key, p in function.parameters.items() if p.position is not None]
        for key, parameter in sorted(positional, key=lambda item: item[1].position):
            if key == "*":
                arguments += [
                    self.argument(parameter.value_type) for _ in range(self.rng.randint(0, 3))
                ]
            elif parameter.default is not specs.NO_DEFAULT and self.rng.random() < 0.4:
                skipped = True
            else:
                arguments.append(
                    f"{parameter.alias} => " * skipped + self.argument(parameter.value_type)
                )
        name = {"*equal": "#operator_=", "*not_equal": "#operator_!="}.get(
            function.name, function.name
        )
        if name.startswith("#operator_"):
            return f" {name.removeprefix('#operator_')} ".join(arguments)
        if name == "#indexer":
            return f"{arguments[0]}[{', '.join(arguments[1:])}]"
        if function.is_method and arguments:
            name = f"{arguments.pop(0)}.{name}"
        return f"{name}({', '.join(arguments)})" + ".take(6)" * (function.name in ENDLESS)


class TooSlow(BaseException):
    """Python's limits do not stop every endless loop."""


def interrupt(*_: object) -> None:
    raise TooSlow


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGVTALRM, interrupt)
    generator, probe, tally = Generator(args.seed), Probe(), Counter[str]()
    while tally.total() < args.count:
        expression = generator.expression()
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, 2)
            expected = reference.answer(expression, {})
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        except TooSlow:
            continue
        found, message = probe.answer(expression, {})
        if found == expected:
            tally["errors in both" if message else "equal values"] += 1
            if not message:
                generator.keep(expression)
        elif generator.is_accidental(expression, found) or any(part in message for part in LISTED):
            tally["listed differences"] += 1
        else:
            tally["OTHER DIFFERENCES"] += 1
            print(f"{expression}\n  Python: {expected}\n  Settle: {found} {message}")
    print(", ".join(f"{count} {what}" for what, count in tally.most_common()))
    return tally["OTHER DIFFERENCES"] > 0


if __name__ == "__main__":
    sys.exit(main())
