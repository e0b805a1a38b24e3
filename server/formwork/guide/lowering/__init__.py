"""From a JSON Schema to the grammar that masks enforce, and the checks for what they cannot."""

from dataclasses import dataclass

from formwork.constraint import Constraint
from formwork.errors import ConstraintError
from formwork.guide.lowering.builder import GrammarBuilder
from formwork.guide.lowering.plan import Plan
from formwork.verdict.caching import compiled_once
from formwork.verdict.dialect import GROUNDED
from formwork.verdict.notations import byte_tokenizer, matcher_of, problem_of
from formwork.verdict.schema import validator_for

SMALL_GRAMMAR = 200_000  # characters


@dataclass(frozen=True)
class Lowered:
    grammar: str
    plan: Plan
    weight: int  # in a cache

    @property
    def checks(self) -> Plan | None:
        """None where the masks are exact."""
        return self.plan if self.plan.inexact or self.plan.has_free_keys else None


def lower_schema(constraint: Constraint, grounding: str = "") -> Lowered:
    """Raises `ConstraintError` for a schema that is invalid, has no solution or is past a limit."""
    if validator_for(constraint).document.is_grounded:
        return _lower(constraint, grounding)  # never cached: it holds a user's text, and seldom comes again
    return _lower_cached(constraint)


def _lower(constraint: Constraint, grounding: str = "") -> Lowered:
    try:
        plan = Plan(validator_for(constraint), grounding)
        grammar = GrammarBuilder(plan).build()
    except RecursionError:
        raise ConstraintError("The schema at # is nested too deeply") from None
    plan.budget.close()
    if len(grammar) > SMALL_GRAMMAR:  # the engine compiles a small one quickly, and would refuse it itself
        _refuse_oversized(grammar, f" with `{GROUNDED}` on so long a message" if grounding else "")
    return Lowered(grammar, plan, len(grammar) + validator_for(constraint).weight)


def _refuse_oversized(grammar: str, cause: str) -> None:
    if (matcher := matcher_of(grammar, byte_tokenizer())).is_error():
        limit = problem_of(matcher).splitlines()[0]
        raise ConstraintError(f"The schema at #{cause} is past a limit of the mask compiler: {limit}")


_lower_cached = compiled_once(_lower, lambda lowered: lowered.weight)
