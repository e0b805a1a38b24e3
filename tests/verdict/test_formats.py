import json
import random

import pytest

from formwork.constraint import Constraint
from formwork.errors import ConstraintError
from formwork.verdict.formats import mismatch

SUMS = 'start: NUMBER ("+" NUMBER)*\n%import common.NUMBER\n%ignore " "'
BRACKETS = 'root ::= item+  # one or more\nitem ::= "(" item* ")"\n  | [a-c]'
ANY_FILES, TWO_FILES = "[]", '["a.py", "docs/b.md"]'


@pytest.mark.parametrize(
    ("kind", "source", "fitting", "unfitting"),
    [
        ("regex", r"\d{3}|x", ["123", "x"], ["123\n", "1234", "123x", "", "١٢٣"]),
        ("regex", r"^a/b\.c$", ["a/b.c"], ["a/bxc"]),
        ("regex", "(a+)+b", ["aab"], ["a" * 5000]),
        ("regex", "", [""], ["a"]),
        ("choice", json.dumps(["yes", "a.b"]), ["yes", "a.b"], ["yes ", "Yes", "axb", ""]),
        ("lark", SUMS, ["1 + 2.5"], ["1 +", "1 - 2", ""]),
        ("lark", 'start: "<a>" /<b>/ "stop=" // <c>', ["<a><b>stop="], ["<a>"]),
        ("gbnf", BRACKETS, ["a(b())"], ["(a", "d", ""]),
        ("gbnf", 'root ::= [0-9]+ "0"', ["100"], ["101", "0"]),
        ("gbnf", r'root ::= "\u00e9\[" . [\]^-] [^\x00-\x60]', ["é[\n^z", "é[a-{"], ["é[a_z", "é[a]A"]),
        ("gbnf", 'root ::= x X{2, 3}\nx ::= | "a"\nX ::= "b"', ["bb", "abbb"], ["ab", "aabb"]),
        (
            "files",
            ANY_FILES,
            ["FILE: a/b.py\nx\nFILE: .env\n", "FILE: 说明.md\n FILE: x"],
            ["Sure!\nFILE: a\n", "FILE: a"],
        ),
        ("files", ANY_FILES, [], ["FILE: a\nFILE: a\n", "FILE:a\n", ""]),
        (
            "files",
            ANY_FILES,
            [],
            [f"FILE: {path}\n" for path in ("../a", "a/../b", "/etc/a", "C:a", "a\\b", "-rf", "~/a")],
        ),
        ("files", TWO_FILES, ["FILE: a.py\nFILE: docs/b.md\nb"], ["FILE: a.py\n", "FILE: docs/b.md\nFILE: a.py\n"]),
    ],
)
def test_only_a_whole_fit_passes(kind, source, fitting, unfitting):
    constraint = Constraint(kind, source)
    assert [text for text in fitting + unfitting if mismatch(constraint, text) is None] == fitting


@pytest.mark.parametrize(
    ("kind", "source", "cause"),
    [
        ("regex", "(a", "unclosed group"),
        ("regex", "a)|(b", "unopened group"),
        ("regex", "(?=a)a", "look-around"),
        ("regex", r"[^\s\S]", "no text fits"),
        ("regex", "a?" * 3000, "more than 2000"),
        ("choice", "[]", "at least one"),
        ("choice", json.dumps(["a" * 500_000]), "longer than"),
        ("lark", "start: missing", "missing"),
        ("lark", "start: <[12]>", "not supported"),
        ("lark", "start: a\na[max_tokens=3]: /.*/", "max_tokens"),
        ("lark", '{"grammars": []}', "not supported"),
        ("lark", "start: r0\n" + "".join(f"r{n}: r{n + 1}\n" for n in range(9000)), "more than 2000"),
        ("gbnf", 'top ::= "a"', "no rule `root`"),
        ("gbnf", "root ::= other", "no rule `other`"),
        ("gbnf", 'root ::= "a"\nroot ::= "b"', "line 2"),
        ("gbnf", 'root ::= "a', "line 1"),
        ("gbnf", r'root ::= "\q"', "no character"),
        ("files", '["a", "a"]', "twice"),
        ("files", '["a\\nb"]', "line"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_constraint_is_refused_with_its_cause(kind, source, cause):
    with pytest.raises(ConstraintError, match=cause):
        mismatch(Constraint(kind, source), "")


@pytest.mark.parametrize(
    ("kind", "source"), [("regex", "\ud800"), ("lark", 'start: "\ud800"'), ("choice", r'["\ud800"]')]
)
def test_half_a_surrogate_pair_is_refused(kind, source):
    with pytest.raises(ConstraintError, match="surrogate"):
        mismatch(Constraint(kind, source), "")


def test_the_check_of_an_ambiguous_grammar_stops_at_its_time_limit(monkeypatch):
    monkeypatch.setattr("formwork.verdict.formats.PARSE_SECONDS", 0.01)
    assert "too many readings" in mismatch(Constraint("gbnf", 'root ::= root root | "a"'), "a" * 5000)


def test_earlier_answers_do_not_wear_out_the_check_of_a_grammar():
    rng, constraint = random.Random(0), Constraint("lark", "start: /[ab]*a[ab]{20}/")
    assert not any(mismatch(constraint, "".join(rng.choices("ab", k=5000)) + "a" * 21) for _ in range(12))
