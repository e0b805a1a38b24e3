"""From GBNF, llama.cpp's notation, to Lark.

llguidance's own converter misreads `\\u00e9`, `\\[`, `.` and names that differ only in case.
"""

import json
import re
from collections import defaultdict

from formwork.errors import ConstraintError

_PART = re.compile(
    r"""(?P<gap>\s+|\#.*)
      | (?P<head>[\w-]+)\s*::=
      | (?P<name>[\w-]+)
      | "(?P<text>(?:\\.|[^"\\])*)"
      | \[(?P<set>(?:\\.|[^\]\\])*)\]
      | (?P<mark>[.()|*+?]|\{\s*\d+\s*(?:,\s*\d*\s*)?\})
      | (?P<stray>.)""",
    re.VERBOSE,
)
_CHARACTER = re.compile(r"\\x[0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|\\?.", re.DOTALL)
_RANGE = re.compile(f"({_CHARACTER.pattern})(?:-({_CHARACTER.pattern}))?", re.DOTALL)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"} | {mark: mark for mark in '\\"[]-^/'}


def gbnf_as_lark(source: str) -> str:
    rules = _rules(source)
    uses = {name: {part["name"] for part in parts if part["name"]} for name, parts in rules.items()}
    if missing := {"root"}.union(*uses.values()) - rules.keys():
        raise ConstraintError(f"The grammar has no rule `{min(missing)}`.")
    # A rule that reaches no recursion becomes one terminal, which is quick and needs no greedy split into words.
    regular = _regular(uses)
    names = {name: f"{'T' if name in regular else 'r'}{index}" for index, name in enumerate(rules)}
    lines = [f"{names[name]}: {_body(parts, names)}" for name, parts in rules.items()]
    return "\n".join([f"start: {names['root']}", *lines])


def _rules(source: str) -> dict[str, list[re.Match[str]]]:
    rules: dict[str, list[re.Match[str]]] = {}
    parts = None
    for part in _PART.finditer(source):
        if part["head"] and part["head"] not in rules:
            parts = rules[part["head"]] = []
        elif not part["gap"]:
            if parts is None or part["stray"] or part["head"]:
                line = source.count("\n", 0, part.start()) + 1
                raise ConstraintError(f"The grammar is not GBNF: line {line} has an unexpected `{part[0][:40]}`.")
            parts.append(part)
    return rules


def _regular(uses: dict[str, set[str]]) -> set[str]:
    users, waiting = defaultdict(list), {name: len(used) for name, used in uses.items()}
    for name, used in uses.items():
        for other in used:
            users[other].append(name)
    found = [name for name, count in waiting.items() if not count]
    for name in found:
        for user in users[name]:
            waiting[user] -= 1
            if not waiting[user]:
                found.append(user)
    return set(found)


def _body(parts: list[re.Match[str]], names: dict[str, str]) -> str:
    words = ["("]
    for word in [*(_word(part, names) for part in parts), ")"]:
        if word in "|)" and words[-1] in "(|":
            words.append('""')
        words.append(word)
    return " ".join(words[1:-1])


def _word(part: re.Match[str], names: dict[str, str]) -> str:
    if part["name"]:
        return names[part["name"]]
    if part["text"] is not None:
        text = "".join(map(_unescaped, _CHARACTER.findall(part["text"])))
        return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")
    if part["set"] is not None:
        return _character_set(part["set"])
    return "/(?s:.)/" if part["mark"] == "." else "".join(part["mark"].split())


def _character_set(inside: str) -> str:
    ranges = dict.fromkeys(_RANGE.findall(inside.removeprefix("^")))
    members = "".join("-".join(rf"\x{{{ord(_unescaped(end)):x}}}" for end in ends if end) for ends in ranges)
    return f"/[{'^' if inside.startswith('^') else ''}{members}]/"


def _unescaped(written: str) -> str:
    if len(written) == 1:
        return written
    character = chr(int(written[2:], 16)) if len(written) > 2 else _ESCAPES.get(written[1])
    if character is None or "\ud800" <= character <= "\udfff":
        raise ConstraintError(f"The grammar is not GBNF: `{written}` is no character.")
    return character
