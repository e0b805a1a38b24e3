import json
import random
from itertools import takewhile

import numpy as np
import pytest

from formwork.constraint import Constraint
from formwork.guide.barring import Barring, Bars, squeezed
from formwork.guide.lexers import Lexers
from formwork.guide.llguidance_matcher import LLGuidanceMatcher
from formwork.guide.lowering import lower_schema


def barred(vocabulary, schema, before, *values):
    grammar = lower_schema(Constraint.from_schema(schema)).grammar
    bars = Bars(grammar)
    bars.add(before, values)
    return Barring(LLGuidanceMatcher(vocabulary, Lexers(grammar, vocabulary.tokenizer)), vocabulary, bars.ahead_of(b""))


def allowed(matcher, vocabulary):
    mask = vocabulary.new_masks(1)[0]
    matcher.fill_mask(mask)
    return set(np.unpackbits(mask.view(np.uint8), bitorder="little").nonzero()[0].tolist())


def takes(matcher, vocabulary, text):
    tokens = vocabulary.encode(text)
    taken = list(takewhile(matcher.accept, tokens))
    matcher.rollback(len(taken))
    return taken == tokens


@pytest.mark.parametrize("layout", [{}, {"indent": 2}])
def test_squeezing_gives_compact_json(layout):
    value = {"a b": [1, {}, [], ' "] ', {"c": None}]}
    assert squeezed(json.dumps(value, **layout).encode()) == json.dumps(value, separators=(",", ":")).encode()


def test_barring_12_leaves_121_in_every_layout(vocabulary):
    matcher = barred(vocabulary, {"items": {"type": "integer"}}, b"[7, ", b"12")
    assert not any(takes(matcher, vocabulary, text) for text in (b"[7, 12]", b"[7,12,", b"[\n  7,\n  12\n"))
    assert all(takes(matcher, vocabulary, text) for text in (b"[7, 121]", b"[7, 1]", b"[8, 12]", b"[7, 1, 12]"))


def test_a_number_at_the_root_cannot_end_where_it_is_barred(vocabulary):
    matcher = barred(vocabulary, {"type": "integer"}, b"", b"12")
    assert all(map(matcher.accept, vocabulary.encode(b"12")))
    assert not matcher.is_accepting()
    assert allowed(matcher, vocabulary).isdisjoint(vocabulary.end_tokens)
    matcher.rollback(1)
    assert matcher.is_accepting()


def test_a_way_that_leads_only_to_barred_values_is_never_begun(vocabulary):
    schema = {"items": {"enum": ["olive", "onion", "basil"]}}
    assert not takes(barred(vocabulary, schema, b"[", b'"olive"', b'"onion"'), vocabulary, b'["o')
    used_up = barred(vocabulary, schema, b'["basil", ', b'"olive"', b'"onion"', b'"basil"')
    assert not takes(used_up, vocabulary, b'["basil",')
    assert takes(used_up, vocabulary, b'["basil"]')


@pytest.mark.parametrize("value", [b'"a b"', b"12", b"true", b'{"k": [1]}', b"[]"])
def test_the_mask_holds_just_the_tokens_that_are_accepted(vocabulary, value):
    matcher, unbarred = barred(vocabulary, {}, b'{"a": ', value), barred(vocabulary, {}, b"")
    for token in vocabulary.encode(b'{"a": ' + value + b"}"):
        mine, theirs = allowed(matcher, vocabulary), allowed(unbarred, vocabulary) - vocabulary.end_tokens
        sample = random.Random(0).sample(sorted(theirs), min(len(theirs), 300))
        for other in {*sample, *(theirs - mine), token} & theirs:
            assert matcher.accept(other) == (other in mine)
            matcher.rollback(int(other in mine))
        if not matcher.accept(token):
            return
        unbarred.accept(token)
    pytest.fail("The barred value was accepted.")
