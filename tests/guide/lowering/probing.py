"""Asks a lowered schema about texts and values, a byte at a time, so that no model's tokenizer is needed."""

from formwork.constraint import Constraint
from formwork.guide.checks import Checks
from formwork.guide.lowering import lower_schema
from formwork.guide.writing import write
from formwork.verdict.notations import byte_tokenizer, matcher_of


class Probe:
    def __init__(self, schema, grounding=""):
        self.lowered = lower_schema(Constraint.from_schema(schema), grounding)
        self.start = matcher_of(self.lowered.grammar, byte_tokenizer())
        assert not self.start.is_error(), self.start.get_error()

    def text(self, value):
        return write(value, self.lowered.plan, self.lowered.plan.root)

    def masks_admit(self, text):
        matcher, tokens = self.start.deep_copy(), list(text.encode())
        return matcher.try_consume_tokens(tokens) == len(tokens) and matcher.is_accepting()

    def checks_admit(self, text):
        checks = Checks(self.lowered.plan)
        return not (self.lowered.checks and (checks.read(text.encode()) or checks.end()))

    def admits(self, value):
        return self.masks_admit(self.text(value)) and self.checks_admit(self.text(value))

    def random_text(self, rng):
        return random_text(self.lowered.grammar, rng)


def random_text(grammar, rng, limit=200, has_dead_ends=False):
    """A walk through the masks, which fails at a dead end. None if it is not over within the limit."""
    matcher, text = matcher_of(grammar, byte_tokenizer()), b""
    while len(text) < limit:
        mask = int.from_bytes(matcher.compute_bitmask(), "little")
        allowed = [byte for byte in range(256) if mask >> byte & 1]
        if matcher.is_accepting() and (not allowed or rng.random() < 0.5):
            return text.decode()
        if not allowed:
            assert has_dead_ends, (grammar, text)
            return None
        weights = [40 if byte in b'"]},' else 8 if byte in b"ab012.:-" else 0.2 for byte in allowed]
        text += bytes(rng.choices(allowed, weights))
        matcher.consume_token(text[-1])
    return None
