import json
import random

import jsonschema_rs
import llguidance.hf
import numpy as np
import pytest

from formwork.constraint import ANY_OBJECT, Constraint
from formwork.guide import factory, lexers
from formwork.guide.factory import GuideFactory
from formwork.guide.lowering import lower_schema
from formwork.guide.spec import GuideSpec
from formwork.guide.vocabulary import Vocabulary

ORDER = {
    "type": "object",
    "properties": {
        "customer_name": {"type": ["string", "null"], "maxLength": 12},
        "status": {"enum": ["waiting for stock", "发货", "<|im_end|>"]},
        "quantities": {"type": "array", "items": {"type": "integer", "minimum": 0, "maximum": 99}, "maxItems": 3},
    },
    "required": ["customer_name", "status", "quantities"],
    "additionalProperties": False,
}


@pytest.fixture
def guides(vocabulary):
    return GuideFactory(vocabulary)


def guide_for(guides, constraint, prompt=""):
    spec = GuideSpec(lower_schema(constraint).grammar, is_json=True, fingerprint=constraint.fingerprint)
    return guides.build(spec, guides.vocabulary.encode(prompt.encode()))


def allowed(guide):
    [mask] = guide.vocabulary.new_masks(1)
    guide.fill_mask(mask)
    return np.unpackbits(mask.view(np.uint8), bitorder="little").nonzero()[0].tolist()


def accepts(guide, text):
    return all(map(guide.accept, guide.vocabulary.encode(text.encode())))


def test_random_walks_end_in_valid_documents_with_legal_drafts_and_exact_rollbacks(guides):
    rng = random.Random(0)
    drafted = 0
    for _ in range(12):
        guide = guide_for(guides, Constraint.from_schema(ORDER))
        while not guide.finish:
            before, length = allowed(guide), len(guide.tokens)
            draft = guide.draft(8, 0.01)
            drafted += len(draft)
            for token in draft:
                assert token in allowed(guide) and guide.accept(token)
            assert guide.accept(rng.choice(allowed(guide)))
            guide.rollback(len(guide.tokens) - length)
            assert allowed(guide) == before
            assert guide.accept(rng.choice(before))
        assert jsonschema_rs.is_valid(ORDER, json.loads(guides.vocabulary.decode(guide.tokens)))
    assert drafted > 100


def test_a_refused_token_changes_nothing(guides):
    guide = guide_for(guides, ANY_OBJECT)
    before = allowed(guide)
    assert not accepts(guide, "Sure")
    assert not guide.accept(min(guides.vocabulary.end_tokens))
    assert (guide.tokens, allowed(guide)) == ([], before)


def test_a_finished_document_takes_one_end_token_and_nothing_else(guides):
    guide, end = guide_for(guides, ANY_OBJECT), min(guides.vocabulary.end_tokens)
    assert accepts(guide, '{"a": 1}')
    assert (guide.finish, allowed(guide)) == ("stop", [end])
    assert [accepts(guide, " "), guide.accept(end), guide.accept(end)] == [False, True, False]
    guide.rollback(2)
    assert guide.finish is None
    assert accepts(guide, "2}")


@pytest.mark.parametrize("layout", [{"separators": (",", ":")}, {}, {"indent": 2}, {"indent": 4}, {"indent": "\t"}])
def test_the_model_keeps_its_own_layout(guides, layout):
    guide = guide_for(guides, Constraint.from_schema(ORDER))
    assert accepts(
        guide, json.dumps({"customer_name": "Bo", "status": "发货", "quantities": [1, 2]}, ensure_ascii=False, **layout)
    )
    assert guide.finish == "stop"


def test_a_model_that_always_prefers_whitespace_still_ends(guides):
    guide, pieces = guide_for(guides, Constraint.from_schema(ORDER)), guides.vocabulary.pieces
    rng = random.Random(0)
    while not guide.finish and len(guide.tokens) < 1000:
        options = allowed(guide)
        guide.accept(rng.choice([token for token in options if pieces[token].isspace()] or options))
    assert guide.finish == "stop"


def test_a_grammar_is_compiled_once_and_the_cache_is_bounded(vocabulary, monkeypatch):
    compiled, real = [], lexers.matcher_of
    monkeypatch.setattr(lexers, "matcher_of", lambda *given: compiled.append(1) or real(*given))
    monkeypatch.setattr(factory, "COMPILE_CACHE_BYTES", 3 * factory.MATCHER_BYTES)
    guides = GuideFactory(vocabulary)
    counts = []
    for value in (1, 1, 2, 3, 1):
        guide_for(guides, Constraint.from_schema({"const": value}))
        counts.append(len(compiled))
    assert counts == [1, 1, 2, 3, 4]


def test_tokens_that_only_pad_the_output_layer_have_no_text(checkpoint, vocabulary):
    padded = Vocabulary(llguidance.hf.from_tokenizer(checkpoint.tokenizer, vocabulary.size + 32))
    assert padded.pieces == vocabulary.pieces + [b""] * 32
