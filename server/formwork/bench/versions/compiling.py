"""How long each version's constraint takes to compile, from cold."""

import time
from collections.abc import Sequence

from formwork.bench.case import Case
from formwork.bench.comparison import paired_test
from formwork.bench.figures import Figures
from formwork.bench.tally import Ratio, Tally
from formwork.constraint import Constraint
from formwork.errors import ConstraintError
from formwork.grammars.version import Version
from formwork.guide.lexers import Lexers
from formwork.guide.llguidance_matcher import LLGuidanceMatcher
from formwork.guide.lowering.builder import GrammarBuilder
from formwork.guide.lowering.plan import Plan
from formwork.guide.notation import as_lark
from formwork.guide.vocabulary import Vocabulary
from formwork.verdict.notations import byte_tokenizer
from formwork.verdict.schema import validator_for

_ROUNDS = 20
_MEAN = Ratio("compile_ms", "compiles")


def compile_times(old: Version, new: Version, cases: Sequence[Case]) -> Figures | None:
    """In turns, each round with another case's input, which a grounded schema is compiled from.

    None if either cannot be compiled, or has its masks from Outlines, whose time depends on a model's vocabulary.
    """
    if "outlines" in (old.definition.mask_backend, new.definition.mask_backend):
        return None
    vocabulary, inputs = Vocabulary(byte_tokenizer()), [cases[turn % len(cases)].input for turn in range(_ROUNDS + 1)]
    constraints = new.constraint_for("primary"), old.constraint_for("primary")
    try:
        rounds = [
            (_timed(constraints[0], text, vocabulary), _timed(constraints[1], text, vocabulary)) for text in inputs
        ]
    except ConstraintError:
        return None
    return paired_test(_MEAN, rounds[1:])  # the first also pays for what is set up once


def _timed(constraint: Constraint, grounding: str, vocabulary: Vocabulary) -> Tally:
    """Processor time up to the first mask, since llguidance compiles lazily. It goes round the serving cache."""
    validator = validator_for(constraint) if constraint.is_json else None
    began = time.thread_time()
    grammar = GrammarBuilder(Plan(validator, grounding)).build() if validator else as_lark(constraint)
    LLGuidanceMatcher(vocabulary, Lexers(grammar, vocabulary.tokenizer)).fill_mask(vocabulary.new_masks(1)[0])
    return {"compile_ms": (time.thread_time() - began) * 1000, "compiles": 1}
