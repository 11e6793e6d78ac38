"""Random expressions of every version, mostly well formed, over a fixed set of parameters and resources."""

from __future__ import annotations

import json
import random
from collections.abc import Callable

from heatapi import Json

AWS, HEAT = "2010-09-09", "2012-12-12"
NEWTON, PIKE, WALLABY = "2016-10-14", "2017-09-01", "2021-04-16"
# The latest has the most functions, and so comes up most often.
VERSIONS = [WALLABY, "2013-05-23", PIKE, AWS, WALLABY, "2014-10-16", NEWTON, "2015-04-30", WALLABY, HEAT]
VERSIONS += ["2015-10-15", "2017-02-24", WALLABY, "2016-04-08", "2018-03-02", "2018-08-31"]

TEXTS = ["", "a", "b", "ab", "a,b,,c", " a  b\t\n", "$a", "%x%", "1", "-1", " 2 ", "1.5", "é", "日本😀", "it's"]
TEXTS += ['"q"', "a/b c?d=e&f", "\\", "[1, 2]", '{"a": "b"}', "True", "::1", "\x1c\x7f\xa0\u2028\u0378\ue000"]
NUMBERS = [0, 1, 2, -1, 80, 65536, 2**53 + 1, 0.0, -0.0, 1.0, 2.5, 1e16, 1e-5, 0.1 + 0.2, 1.5e300]
KEYS = ["a", "b", "ab", "$a", "%x%", "k", "1", "é", ""]
DEEP = {"a": "b", "k": [10, {"b": "deep"}, None], "1": True}
PARAMETERS = {
    "text": ("string", "a,b"),
    "empty": ("string", ""),
    "whole": ("number", 1),
    "half": ("number", "0.5"),
    "flag": ("boolean", "yes"),
    "list": ("comma_delimited_list", "a, b,ab"),
    "map": ("json", DEEP),
}
RESOURCES = {"word": "a b", "words": ["a", "b"], "table": DEEP}
# Ids differ from run to run, so `get_resource` asks for a nested stack that gives its name as its id.
NESTED = "nested"
CHILD = {"heat_template_version": WALLABY, "outputs": {"OS::stack_id": {"value": NESTED}}}
FILES = {"motd": "a,b é\n", "child.yaml": json.dumps(CHILD)}


def skeleton(version: str) -> Json:
    """A template without outputs."""
    types: Json = {NESTED: ("child.yaml", {})} | {n: ("OS::Heat::Value", {"value": v}) for n, v in RESOURCES.items()}
    if version > HEAT:
        document: Json = {
            "heat_template_version": version,
            "parameters": {n: {"type": t, "default": d} for n, (t, d) in PARAMETERS.items()},
            "resources": {n: {"type": t, "properties": p} for n, (t, p) in types.items()},
        }
        if version >= NEWTON:
            document["conditions"] = {"always": True, "never": {"not": "always"}}
        return document
    document = {
        "AWSTemplateFormatVersion" if version == AWS else "HeatTemplateFormatVersion": version,
        "Parameters": {n: {"Type": t.title().replace("_", ""), "Default": d} for n, (t, d) in PARAMETERS.items()},
        "Resources": {n: {"Type": t, "Properties": p} for n, (t, p) in types.items()},
        "Mappings": {"a": DEEP, "b": {"a": {"a": "x", "b": ["y"], "k": DEEP}}},
    }
    if version == AWS:
        document["Conditions"] = {"always": True, "never": {"Fn::Not": ["always"]}}
    return document


def with_outputs(version: str, expressions: list[Json]) -> Json:
    section, key = ("outputs", "value") if version > HEAT else ("Outputs", "Value")
    return skeleton(version) | {section: {f"o{index}": {key: e} for index, e in enumerate(expressions)}}


Make = Callable[[], Json]


class Generator:
    def __init__(self, chance: random.Random, turn: int) -> None:
        self.chance, self.depth = chance, 0
        self.version = VERSIONS[turn % len(VERSIONS)]
        pick, some, text, texts, items, table = self.pick, self.some, self.text, self.texts, self.items, self.table
        condition = self.condition
        step: Make = lambda: pick("a", "k", "b", "1", 0, 1, -1, 9, True, None, 1.0)
        replace: Make = lambda: {"template": text(), "params": table()}
        members: Make = lambda: pick(".member.0.a=x", ".member.0.b=y=z", ".member.1.a=", ".member.01.b=w", "a=b")
        hot, end = "2013-05-23", "9999"
        # Each function: what it gives, its first version, the first without it, and its arguments.
        self.functions: list[tuple[str, str, str, str, Make]] = [
            ("get_param", "any", hot, end, lambda: pick(pick(*PARAMETERS), [pick(*PARAMETERS), *some(step)])),
            ("get_attr", "any", hot, end, lambda: [pick(*RESOURCES), *pick([], *[["value", *some(step, 2)]] * 5)]),
            ("get_resource", "text", hot, end, lambda: NESTED),
            ("get_file", "text", hot, end, lambda: "motd"),
            ("list_join", "text", hot, end, lambda: [text(), pick(texts, texts, items)(), *pick([], [], [texts()])]),
            ("str_replace", "text", hot, end, replace),
            ("str_replace_strict", "text", "2017-02-24", end, replace),
            ("str_replace_vstrict", "text", PIKE, end, replace),
            ("str_split", "list", "2015-10-15", end, lambda: [pick(",", " ", None, text()), text(), *some(step, 1)]),
            ("digest", "text", "2015-04-30", end, lambda: [pick("md5", "sha1", "SHA256", "sha3_512"), text()]),
            ("repeat", "list", "2015-04-30", end, self.repeat),
            ("map_merge", "map", "2016-04-08", end, lambda: some(table)),
            ("map_replace", "map", NEWTON, end, lambda: [table(), self.fields({"keys": table, "values": table})]),
            ("filter", "list", "2017-02-24", end, lambda: [items(), items()]),
            ("list_concat", "list", PIKE, end, lambda: some(items)),
            ("list_concat_unique", "list", PIKE, end, lambda: some(items)),
            ("contains", "flag", PIKE, end, lambda: [self.value(), pick(items, text)()]),
            ("make_url", "text", PIKE, end, self.url),
            ("if", "any", NEWTON, end, lambda: [condition(), self.value(), *pick([], *[[self.value()]] * 2)]),
            ("Ref", "any", AWS, "2014-10-16", lambda: pick(*PARAMETERS, NESTED)),
            ("Fn::Join", "text", AWS, "2014-10-16", lambda: [text(), texts()]),
            ("Fn::Split", "list", AWS, "2014-10-16", lambda: [pick(",", "a", " "), text()]),
            ("Fn::Replace", "text", AWS, "2014-10-16", lambda: [table(), text()]),
            ("Fn::Base64", "text", AWS, "2014-10-16", text),
            ("Fn::MemberListToMap", "map", AWS, "2014-10-16", lambda: ["a", "b", some(members, 5)]),
            ("Fn::Select", "any", AWS, "2015-10-15", lambda: [step(), pick(items, table, text)()]),
            ("Fn::GetAtt", "any", AWS, hot, lambda: [pick(*RESOURCES), "value"]),
            ("Fn::FindInMap", "any", AWS, hot, lambda: pick(["b", "a", pick(*KEYS[:2], "k")], ["a", step(), step()])),
            ("Fn::If", "any", AWS, HEAT, lambda: [condition(), self.value(), self.value()]),
        ]

    def pick(self, *choices: Json) -> Json:
        return self.chance.choice(choices)

    def rarely(self, once_in: int) -> bool:
        return self.chance.randrange(once_in) == 0

    def some(self, make: Make, most: int = 3) -> list[Json]:
        return [make() for _ in range(self.chance.randint(0, most))]

    def fields(self, makers: dict[str, Make]) -> Json:
        return {key: make() for key, make in makers.items() if self.rarely(2)}

    def call(self, kind: str | None = None) -> Json:
        """A call that may give this kind of value. A few are of another version, or are damaged."""
        stray = self.rarely(40)
        fitting = [
            (name, make)
            for name, gives, since, until, make in self.functions
            if stray or (since <= self.version < until and (kind is None or gives in (kind, "any")))
        ]
        name, make = self.pick(*fitting)
        self.depth += 1
        arguments = make()
        arguments = self.damage(arguments) if self.rarely(12) else arguments
        self.depth -= 1
        return {name: arguments}

    def damage(self, arguments: Json) -> Json:
        if not arguments or not isinstance(arguments, list | dict) or self.rarely(4):
            return self.value()
        damaged = arguments.copy()
        at = self.pick(*(range(len(damaged)) if isinstance(damaged, list) else damaged))
        if self.rarely(4):
            del damaged[at]
        elif self.rarely(4):
            return [*damaged, self.value()] if isinstance(damaged, list) else damaged | {"extra": self.value()}
        else:
            damaged[at] = self.value()
        return damaged

    def of_kind(self, kind: str, literal: Make) -> Json:
        if self.depth < 3 and self.rarely(5):
            return self.call(kind)
        if self.rarely(40):
            return None
        self.depth += 1
        value = literal()
        self.depth -= 1
        return value

    def text(self) -> Json:
        return self.of_kind("text", lambda: "".join(self.pick(*TEXTS) for _ in range(self.pick(1, 1, 1, 2, 4))))

    def texts(self) -> Json:
        return self.of_kind("list", lambda: self.some(self.text))

    def items(self) -> Json:
        return self.of_kind("list", lambda: self.some(self.value))

    def table(self) -> Json:
        return self.of_kind("map", lambda: dict(self.some(lambda: (self.pick(*KEYS), self.value()))))

    def value(self) -> Json:
        scalar: Make = lambda: self.pick(None, True, False, *NUMBERS, *KEYS)
        return self.pick(scalar, scalar, self.text, *([self.items, self.table] if self.depth < 4 else []))()

    def repeat(self) -> Json:
        loop: Make = lambda: (self.pick(*KEYS), self.pick(self.texts, self.texts, self.texts, self.table)())
        arguments = {"template": self.value(), "for_each": dict([loop(), *self.some(loop, 1)])}
        return arguments | self.fields({"permutations": lambda: self.pick(True, False)})

    def url(self) -> Json:
        parts = dict.fromkeys(["username", "password", "host", "path", "fragment"], self.text)
        scheme: Make = lambda: self.pick("", "http", "file", "mysql+x", "a:b")
        port: Make = lambda: self.pick(80, 80, "443", " 8 ", 1.5, 0, True)
        return self.fields({**parts, "scheme": scheme, "port": port, "query": self.table})

    def condition(self, depth: int = 0) -> Json:
        is_hot = self.version > HEAT
        parameter: Make = lambda: {"get_param" if is_hot else "Ref": self.pick(*PARAMETERS)}
        operand: Make = lambda: self.pick(parameter(), 1, 1.0, True, "1", "a,b", "", None, DEEP, ["a", " b", "ab"])
        inner: Make = lambda: self.condition(depth + 1)
        if depth > 2 or self.rarely(2):
            return self.pick(parameter(), None, 1, "unknown") if self.rarely(12) else self.pick("always", "never", False)
        name = self.pick("equals", "equals", "not", "and", "or", "contains")
        arguments = [operand(), operand()] if name in ("equals", "contains") else [inner(), inner(), *self.some(inner, 1)]
        if name == "not":
            arguments = arguments[0] if is_hot else arguments[:1]
        return {name if is_hot else f"Fn::{name.title()}": self.damage(arguments) if self.rarely(20) else arguments}
