"""Callers' regular expressions and grammars, in the notation that llguidance reads."""

import re
from functools import cache

from llguidance import LLMatcher, LLParserLimits, LLTokenizer, regex_to_lark

from formwork.constraint import Constraint
from formwork.errors import ConstraintError
from formwork.verdict.gbnf import gbnf_as_lark

# Room for an object of thousands of optional properties, and for spans of a long message. Verbose errors would
# quote the grammar and the answer so far. The final check has the same limits, so it follows whatever a mask has.
PARSER_LIMITS = LLParserLimits(
    max_items_in_row=20_000,
    initial_lexer_fuel=8_000_000,
    step_lexer_fuel=1_000_000,
    step_max_items=500_000,
    verbose_errors=False,
)
# Some thousands of nested rules overflow llguidance's stack, and a row of optional parts takes it quadratic time.
MAX_PARTS = 2000
# The closing marks are optional, or each mark of an unclosed row would be read to the line's end.
_NOT_SYNTAX = re.compile(r'"(?:\\.|[^"\\\n])*+"?|(?://|#).*|(?P<regex>/(?:\\.|[^/\\\n])++/?)')
# These act on tokens and not on text, or keep llguidance from rolling back. It reads a leading brace as JSON.
_UNSUPPORTED = re.compile(r"\A\s*\{|<[^<>\s]+>|\b(?:max_tokens|stop|temperature)(?=\s*=)")


@cache
def byte_tokenizer() -> LLTokenizer:
    return LLTokenizer("byte")


def matcher_of(grammar: str, tokenizer: LLTokenizer) -> LLMatcher:
    """It never raises: a grammar that cannot be used leaves it in an error state."""
    return LLMatcher(tokenizer, grammar, log_level=0, limits=PARSER_LIMITS)


def plain_regex(pattern: str) -> str:
    """With `\\d` and `\\w` as ASCII classes, as in a schema's `pattern`, and fit to stand between slashes."""
    return regex_to_lark(pattern, "dw")


def regex_as_lark(pattern: str) -> str:
    return f"start: /{plain_regex(pattern) or '(?:)'}/"


def grammar_as_lark(constraint: Constraint) -> str:
    lark = gbnf_as_lark(constraint.source) if constraint.kind == "gbnf" else constraint.source
    if found := _UNSUPPORTED.search(_NOT_SYNTAX.sub("", lark)):
        raise ConstraintError(f"The grammar uses `{found[0].strip()}`, which is not supported.")
    return lark


def byte_matcher(lark: str, name: str) -> LLMatcher:
    """A matcher whose tokens are bytes. `name` is what an error calls the constraint."""
    syntax = _NOT_SYNTAX.sub(lambda found: found["regex"] or "", lark)
    if sum(map(syntax.count, ":([?*+{")) > MAX_PARTS:
        raise ConstraintError(f"The {name} has more than {MAX_PARTS} rules, groups and repetitions.")
    matcher = matcher_of(LLMatcher.grammar_from_lark(lark), byte_tokenizer())
    matcher.compute_bitmask()
    if matcher.is_error():
        raise ConstraintError(f"The {name} cannot be used: {problem_of(matcher)}")
    return matcher


def problem_of(matcher: LLMatcher) -> str:
    problem = re.split("<backtrace>|<non-verbose/>", matcher.get_error())[0].strip()
    return "no text fits it" if problem == "NoExtensionBias" else problem[:500]
