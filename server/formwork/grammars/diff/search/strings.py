"""A string that matches some patterns and formats and not others. llguidance decides whether one exists."""

import json
import math
from collections.abc import Callable, Iterator
from itertools import product

from formwork.grammars.diff.search.demands import FAILS, failed
from formwork.grammars.diff.search.finds import MAX_SIZE, Find, Finder, Found, Miss
from formwork.grammars.diff.search.walks import RARE_CHARACTERS, walk
from formwork.guide.closing.samples import sample_of
from formwork.guide.lowering.case import Case
from formwork.guide.lowering.characters import spelled
from formwork.guide.lowering.formats import EXACT
from formwork.guide.lowering.nodes import UNMASKED, Node
from formwork.guide.lowering.strings import MAX_COUNT, quoted, string_terms
from formwork.verdict.patterns import pattern_test

CHANGED_PLACES = 40
TOO_LONG_FOR_A_FORMAT = 300
PLAIN_SAMPLES = ["a", "", "b", "0", "A", "a b", "(", "{", "é"]
SPOILERS = [*"0A_ %", *RARE_CHARACTERS]
FORMAT_SAMPLES = {
    "date": "2000-01-01",
    "time": "00:00:00Z",
    "date-time": "2000-01-01T00:00:00Z",
    "duration": "P1D",
    "uuid": "00000000-0000-4000-8000-000000000000",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "email": "a@example.com",
    "idn-email": "é@example.com",
    "hostname": "example.com",
    "idn-hostname": "é.example.com",
    "uri": "https://example.com/a",
    "iri": "https://example.com/é",
    "json-pointer": "/a",
}
WIDER_FORMATS = {
    "email": {"idn-email"},
    "ipv4": {"hostname"},
    "uri": {"uri-reference", "iri", "iri-reference"},
    "uri-reference": {"iri-reference"},
    "iri": {"iri-reference"},
}


def find_string(case: Case, finder: Finder) -> Find:
    least, most = case.span("Length")
    wider = {name for format_ in case.every("format") for name in WIDER_FORMATS.get(format_, ())}
    if (
        (most is not None and most < least)
        or not wider.isdisjoint(failed(case, "format"))
        or not set(case.every("pattern")).isdisjoint(case.every("notPattern"))
    ):
        return Miss.EMPTY
    fits = _test_of(case, finder)
    samples = [FORMAT_SAMPLES[name] for name in case.every("format") if name in FORMAT_SAMPLES]
    samples += map(sample_of, case.every("pattern"))
    lengths = [least, *([TOO_LONG_FOR_A_FORMAT] if failed(case, "format") else [])] if least <= MAX_SIZE else []
    text = next((guess for length in lengths for guess in _guesses(samples, length) if fits(guess)), None)
    if text is None:
        unlike = [Node({"notPattern": f"^({EXACT[name]})$"}) for name in failed(case, "format") if name in EXACT]
        terms, _ = string_terms(case.joined(tuple(unlike)))
        if not terms:  # where they are not exact they allow too much, so this is a proof all the same
            return Miss.EMPTY if least <= MAX_COUNT else Miss.UNKNOWN
        pieces = [spelled(sample).encode(errors="ignore") for sample in (*samples, *RARE_CHARACTERS) if sample]
        written = least <= MAX_SIZE and walk(f"start: T\nT: {quoted(terms)}", _reading(fits), pieces, finder.tick)
        text = json.loads(written) if written else None
    return Miss.UNKNOWN if text is None else Found(text, 1 + len(text))


def _reading(fits: Callable[[str], bool]) -> Callable[[str], bool]:
    return lambda written: fits(json.loads(written))


def _test_of(case: Case, finder: Finder) -> Callable[[str], bool]:
    least, most = case.span("Length")
    excluded = set(case.excluded("string"))
    validated = [part for part in case.parts if part.keywords.keys() & {"format", UNMASKED}]

    def fits(text: str) -> bool:
        finder.tick()
        return (
            least <= len(text) <= (len(text) if most is None else most)
            and text not in excluded
            and all(pattern_test(pattern)(text) for pattern in case.every("pattern"))
            and not any(pattern_test(pattern)(text) for pattern in case.every("notPattern"))
            and all(finder.accepts(part, text) for part in validated)
            and not any(finder.accepts(failure.part, text) for failure in case.every(FAILS))
        )

    return fits


def _guesses(samples: list[str], least: int) -> Iterator[str]:
    """Most strings need no automaton: a sample will do, stretched or with the one character that a rule objects to."""
    for sample in (*samples, *PLAIN_SAMPLES):
        yield from _stretched(sample, least)
    for sample, character in product(samples, SPOILERS):
        for place in range(min(len(sample), CHANGED_PLACES) + 1):
            yield from (sample[:place] + character + sample[place + replaced :] for replaced in (0, 1))


def _stretched(sample: str, least: int) -> Iterator[str]:
    """With each of its short pieces in turn repeated until it is long enough."""
    if (missing := least - len(sample)) <= 0:
        yield sample
        return
    for width in (1, 2, 3):
        for place in reversed(range(len(sample) - width + 1)[-CHANGED_PLACES:]):
            yield sample[:place] + sample[place : place + width] * math.ceil(missing / width) + sample[place:]
    yield sample + "a" * missing
