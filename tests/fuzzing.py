"""Seeded fuzzing. FUZZ_EXAMPLES raises the number of inputs that each property gets."""

import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

fuzzed = settings(
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", 60)),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


def soup(*pieces, longest=12):
    """Texts made of a notation's own pieces get further into its parser than random characters do."""
    return st.lists(st.sampled_from(pieces), max_size=longest).map("".join)


def json_values(strings):
    scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | strings
    return st.recursive(
        scalars | st.sampled_from([2**64, -(10**400), 5e-324]),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(strings, inner, max_size=3),
        max_leaves=8,
    )


PATTERNS = soup(
    *'aabb01.^$|*+?()[]-{}/"&~:, é\n#',
    *("(?:", "(?=", "(?!", "(?<=", "(?i)", "(?<n>", "[^", "[ab]", "(a|b)", "{2}", "{1,}", "{0,2}", "{,2}", "&&", "--"),
    *(rf"\{letter}" for letter in 'dDwWsSbBnt01./-\\[]"zAh<'),
    *(r"\p{L}", r"\pL", r"\x61", r"\u0061", r"\u{e9}", r"\ud83d\ude00", r"\cJ", "[:alpha:]", "😀"),
    longest=6,
)
SHORT_TEXTS = soup(*'aabbA01-[]{}&:/\\" é٣\n\r\t\x00\x08\x85\u2028\ufeff😀', longest=3)
