"""Whatever a caller sends is refused with a `ConstraintError`, or the masks and the final check agree on it."""

import json
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from formwork.constraint import Constraint
from formwork.errors import ConstraintError
from formwork.guide.closing.endings import JsonEndings
from formwork.guide.closing.walker import Walker
from formwork.guide.lowering.builder import UnsatisfiableError
from formwork.guide.lowering.nodes import ASSERTIONS
from formwork.guide.notation import as_lark
from formwork.outcome import Label
from formwork.verdict.dialect import DRAFTS
from formwork.verdict.formats import mismatch
from formwork.verdict.judge import Judge
from tests.fuzzing import PATTERNS, SHORT_TEXTS, fuzzed, json_values, soup
from tests.guide.lowering.probing import Probe, random_text
from tests.guide.lowering.random_schemas import TYPES, random_schema, random_value
from tests.guide.lowering.test_against_the_validator import assert_agreement

DICE = st.randoms(use_true_random=True)
WORDS = st.sampled_from(
    [*TYPES, *DRAFTS.values(), "a", "", "#", "#/$defs/a", "#/allOf/0", "#/const", "#a", "a.json", "%", "date", "\ud800"]
)
KEYWORDS = st.sampled_from([*sorted(ASSERTIONS), "a", "$defs", "$id", "id", "$anchor", "$schema", "nullable"])
ANY_SCHEMAS = st.recursive(
    st.dictionaries(KEYWORDS, WORDS | st.integers(0, 3) | json_values(WORDS), max_size=2),
    lambda inner: st.dictionaries(
        KEYWORDS, inner | st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2) | WORDS, max_size=3
    ),
    max_leaves=4,
)
SHARED_SYNTAX = (*"()|*+?  ", '"a" ', '"b" ', '"" ', r'"\n" ', r'"\u00e9" ', '"', "\\", "{2}", "{1,3}", "\ud800")
GBNF = soup(*SHARED_SYNTAX, "root ", "item ", "[a-c]", r"[^\]a]", "[]", "[b-a]", ".", "#", "\n", longest=6)
LARK = soup(*SHARED_SYNTAX, "start ", "item ", "/[a-c]+/ ", "/", "[", "]", "~2", "\n%ignore ", "%json {} ", longest=6)
GRAMMARS = GBNF.map(lambda body: Constraint("gbnf", f'root ::= {body}\nitem ::= "c" item?')) | LARK.map(
    lambda body: Constraint("lark", f'start: {body}\nitem: "c" item?')
)
CHOICES = st.lists(SHORT_TEXTS | PATTERNS, max_size=3).map(lambda options: Constraint("choice", json.dumps(options)))


@fuzzed
@given(ANY_SCHEMAS, DICE)
def test_any_json_is_refused_as_a_schema_or_enforced(schema, dice):
    with suppress(ConstraintError):
        probe = Probe(schema)
        if (text := probe.random_text(dice)) and probe.checks_admit(text):
            assert Judge(Constraint.from_schema(schema)).as_it_stands(text).label is Label.OK


@fuzzed
@given(DICE)
def test_masks_and_checks_admit_what_the_validator_does(dice):
    assert_agreement(random_schema(dice, dice.randint(1, 3)), [random_value(dice) for _ in range(20)], dice)


@fuzzed
@given(DICE)
def test_an_ending_is_valid_wherever_the_cut_falls(dice):
    schema = random_schema(dice, 2)
    with suppress(UnsatisfiableError):
        probe, constraint = Probe(schema), Constraint.from_schema(schema)
        text = (probe.random_text(dice) or "").encode()
        text = text[: dice.randint(0, len(text))]
        if (ending := JsonEndings(constraint, probe.lowered).find(text, 200, float("inf"))) and ending.is_whole:
            assert Judge(constraint).as_it_stands((text + ending.text).decode()).label is Label.OK


@fuzzed
@given(PATTERNS, st.booleans(), st.booleans(), st.lists(SHORT_TEXTS, min_size=12, max_size=12), DICE)
def test_a_pattern_means_the_same_to_the_mask_and_the_validator(pattern, anchored, negated, texts, dice):
    rule = {"pattern": f"^(?:{pattern})$" if anchored else pattern}
    with suppress(ConstraintError):
        assert_agreement({"type": "string"} | ({"not": rule} if negated else rule), texts, dice)


@fuzzed
@given(PATTERNS.map(lambda pattern: Constraint("regex", pattern)) | CHOICES | GRAMMARS, st.lists(SHORT_TEXTS), DICE)
def test_other_notations_mean_the_same_to_the_mask_and_the_final_check(constraint, texts, dice):
    with suppress(ConstraintError):
        mismatch(constraint, "")
        walker = Walker(as_lark(constraint))
        # A caller's grammar may lead nowhere, as `start: "a" start` does.
        drawn = random_text(as_lark(constraint), dice, has_dead_ends=constraint.kind in ("lark", "gbnf"))
        for text in [*texts, drawn or ""]:
            assert (walker.seek(text.encode()) and walker.may_end) == (mismatch(constraint, text) is None), text
